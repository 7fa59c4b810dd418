#include "connector/silence.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/error.h"

namespace tailrace {
namespace {

class SilenceWatchTest : public testing::Test {
 protected:
  using Session = SilenceWatch::Session;
  static constexpr int never = -1;

  // The seconds of silence until the watch gives up.
  int seconds_borne(int seconds_max = 1'000'000) {
    watch.reset();
    const auto begun = now;
    try {
      for (; now - begun < std::chrono::seconds(seconds_max); now += std::chrono::seconds(1)) watch.check();
      return never;
    } catch (const Outage& outage) {
      EXPECT_THAT(outage.what(), testing::HasSubstr("the server has been silent for"));
      return static_cast<int>((now - begun) / std::chrono::seconds(1));
    }
  }

  Clock::time_point now;
  SilenceWatch watch{"the server", std::chrono::seconds(10), [this] { return now; }};
};

TEST_F(SilenceWatchTest, WithNoInquiryTheTimeoutEndsTheWait) {
  EXPECT_EQ(seconds_borne(9), never);
  EXPECT_EQ(seconds_borne(), 10);
}

TEST_F(SilenceWatchTest, AWorkingSessionIsWaitedForAndAStuckOneIsNot) {
  const auto work_ends = now + std::chrono::seconds(1002);
  watch.set_inquiry([&] { return now < work_ends ? Session::working : Session::stuck; });
  EXPECT_EQ(seconds_borne(), 1010);
  EXPECT_EQ(seconds_borne(), 10);
}

TEST_F(SilenceWatchTest, OneGlimpseOfAWaitProvesNothing) {
  int asked = 0;
  watch.set_inquiry([&] { return ++asked % 2 == 0 ? Session::working : Session::stuck; });
  EXPECT_EQ(seconds_borne(1000), never);
}

TEST_F(SilenceWatchTest, AnInquiryThatIsSilentTooEndsTheWait) {
  watch.set_inquiry([&]() -> Session {
    now += std::chrono::seconds(10);
    throw Outage("no answer");
  });
  EXPECT_EQ(seconds_borne(), 16);
}

TEST_F(SilenceWatchTest, WhileInquiriesAreRefusedEachWaitIsTwiceAsLong) {
  watch.set_inquiry([]() -> Session { throw Outage("too many connections"); });
  const int first = seconds_borne();
  EXPECT_GE(first, 30);
  EXPECT_EQ(seconds_borne(), first * 2);
}

}  // namespace
}  // namespace tailrace
