#include "kafka/client/producer_traffic.h"

#include <gtest/gtest.h>

namespace tailrace::kafka {
namespace {

using namespace std::chrono_literals;

class Traffic : public testing::Test {
 protected:
  void exchange(std::int16_t api_key) {
    traffic.note_request(api_key, now);
    now += 300us;
    traffic.note_response(api_key, now);
  }

  // With a coordinator that needs `closing` after each commit. Returns how many of them it refused at first.
  int run_transactions(int count, Clock::duration closing) {
    int refused = 0;
    for (; count > 0; --count) {
      const Clock::duration pause = traffic.pause();
      now += pause;
      exchange(ProducerTraffic::add_partitions);
      if (pause < closing) {
        ++refused;
        now += 20'100us;
        exchange(ProducerTraffic::add_partitions);
      }
      exchange(ProducerTraffic::produce);
      exchange(ProducerTraffic::end_transaction);
    }
    return refused;
  }

  ProducerTraffic traffic;
  Clock::time_point now;
};

TEST_F(Traffic, ThePauseSettlesJustAboveWhatTheCoordinatorNeeds) {
  for (const Clock::duration closing : {1ms, 12ms}) {
    run_transactions(2000, closing);
    EXPECT_LE(run_transactions(4000, closing), 11);
    EXPECT_GT(traffic.pause(), closing - 10us);
    EXPECT_LT(traffic.pause(), closing + 1ms);
  }
}

TEST_F(Traffic, ThePauseStaysBetweenNothingAndTheBackOff) {
  run_transactions(3000, 0ms);
  EXPECT_EQ(traffic.pause(), 0ms);
  run_transactions(100, 1s);
  EXPECT_GT(traffic.pause(), 19ms);
  EXPECT_LE(traffic.pause(), 20ms);
}

TEST_F(Traffic, APartitionThatJoinsLaterIsNoRefusal) {
  const auto before = traffic.pause();
  exchange(ProducerTraffic::add_partitions);
  for (const Clock::duration wait : {1ms, 150ms}) {
    now += wait;
    exchange(ProducerTraffic::add_partitions);
  }
  exchange(ProducerTraffic::produce);
  now += 21ms;
  exchange(ProducerTraffic::add_partitions);
  EXPECT_EQ(traffic.pause(), before);
}

TEST_F(Traffic, ItIsBusyUntilTheLastAnswer) {
  traffic.note_response(ProducerTraffic::produce, now);  // It failed before it was sent.
  traffic.note_request(ProducerTraffic::produce, now);
  traffic.note_request(ProducerTraffic::produce, now);
  traffic.note_response(ProducerTraffic::produce, now + 1ms);
  EXPECT_EQ(traffic.busy_at(now + 2ms), now + 2ms);
  traffic.note_response(ProducerTraffic::produce, now + 3ms);
  EXPECT_EQ(traffic.busy_at(now + 1s), now + 3ms);
  traffic.note_request(ProducerTraffic::add_partitions, now + 1s);
  EXPECT_EQ(traffic.busy_at(now + 2s), now + 2s);
}

TEST_F(Traffic, ItCountsEachEndOfATransactionThatIsSent) {
  run_transactions(2, 0ms);
  traffic.note_request(ProducerTraffic::end_transaction, now);
  EXPECT_EQ(traffic.end_transaction_requests(), 3);
}

}  // namespace
}  // namespace tailrace::kafka
