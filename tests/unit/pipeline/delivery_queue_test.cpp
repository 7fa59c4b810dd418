#include "pipeline/commit/delivery_queue.h"

#include <gtest/gtest.h>

#include <thread>

namespace tailrace {
namespace {

constexpr Milliseconds no_wait{0};

Delivery delivery_of(const std::string& bytes, bool whole) {
  Delivery delivery{.whole = whole};
  delivery.batch.bytes.append(bytes);
  return delivery;
}

TEST(DeliveryQueue, AdmitsAnOversizedDeliveryAndThenHasNoRoom) {
  DeliveryQueue queue(1000);
  queue.push(delivery_of(std::string(5000, 'x'), true));
  EXPECT_FALSE(queue.wait_for_room(no_wait));
  EXPECT_EQ(queue.pop(no_wait)->batch.bytes.size(), 5000);
  EXPECT_TRUE(queue.wait_for_room(no_wait));
}

TEST(DeliveryQueue, DropsOnlyTheUnfinishedTransactionWhenClosed) {
  DeliveryQueue queue(100'000);
  queue.push(delivery_of("a1", false));
  queue.push(delivery_of("a2", true));
  queue.push(delivery_of("b1", false));
  queue.close();
  EXPECT_EQ(queue.pop(no_wait)->batch.bytes.view(), "a1");
  EXPECT_TRUE(queue.holds_whole());
  EXPECT_EQ(queue.pop(no_wait)->batch.bytes.view(), "a2");
  EXPECT_TRUE(queue.is_spent());
}

// A thread waits for the commit of its delivery by this number, so it must be the delivery's true place.
TEST(DeliveryQueue, NumbersConcurrentPushesInTheOrderInWhichTheyArePopped) {
  constexpr std::size_t pushers = 4;
  constexpr std::size_t each = 20'000;
  DeliveryQueue queue(1000);
  std::vector<std::uint64_t> places(pushers * each);
  {
    std::vector<std::jthread> threads;
    threads.reserve(pushers);
    for (std::size_t pusher = 0; pusher < pushers; ++pusher) {
      threads.emplace_back([&, pusher] {
        for (std::size_t id = pusher * each; id < (pusher + 1) * each; ++id)
          places[id] = queue.push({.transaction_times_us = {static_cast<std::int64_t>(id)}});
      });
    }
  }
  for (std::uint64_t place = 1; place <= places.size(); ++place)
    ASSERT_EQ(places[static_cast<std::size_t>(queue.pop(no_wait)->transaction_times_us[0])], place);
}

}  // namespace
}  // namespace tailrace
