#include "pipeline/delivery_queue.h"

#include <gtest/gtest.h>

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

}  // namespace
}  // namespace tailrace
