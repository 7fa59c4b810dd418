#include "postgres/log/widening_stream.h"

#include <gtest/gtest.h>

#include "base/error.h"

namespace tailrace::postgres {
namespace {

// It has read the log up to 100, and has nothing to send.
class IdleFrames final : public FrameStream {
 public:
  explicit IdleFrames(int& wakes) : wakes_(wakes) {}

  std::optional<pgoutput::Frame> next(Milliseconds, Milliseconds) override {
    return pgoutput::Frame{.is_keepalive = true, .lsn = Lsn{100}};
  }
  void confirm(Lsn) override {}
  void keep_alive() override {}
  void wake() override { ++wakes_; }

 private:
  int& wakes_;
};

TEST(WideningStreams, WakeTheStreamThatIsOpen) {
  int first_wakes = 0;
  int second_wakes = 0;
  const auto open = [&](const std::vector<std::string>& publications, Lsn) {
    return std::make_unique<IdleFrames>(publications.size() == 1 ? first_wakes : second_wakes);
  };
  WideningStream stream(open, "first", Lsn{1}, "second", Lsn{50});
  stream.wake();
  EXPECT_FALSE(stream.next({}, {}).has_value());
  stream.wake();
  EXPECT_EQ(first_wakes, 1);
  EXPECT_EQ(second_wakes, 1);
}

TEST(WideningStreams, TakeTheLastAcknowledgementAfterAStopBetweenTheStreams) {
  int wakes = 0;
  const auto open = [&](const std::vector<std::string>& publications, Lsn) {
    if (publications.size() == 2) throw Interrupted();
    return std::make_unique<IdleFrames>(wakes);
  };
  WideningStream stream(open, "first", Lsn{1}, "second", Lsn{50});
  EXPECT_THROW(stream.next({}, {}), Interrupted);
  stream.wake();
  stream.keep_alive();
  stream.confirm(Lsn{40});
  EXPECT_EQ(wakes, 0);
}

}  // namespace
}  // namespace tailrace::postgres
