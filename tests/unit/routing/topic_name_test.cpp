#include "routing/topic_name.h"

#include <gtest/gtest.h>

#include "base/error.h"

namespace tailrace {
namespace {

TEST(TopicName, KeepsWhatKafkaAllows) {
  EXPECT_EQ(topic_name("shop", {"Public", "a-b_c.9"}), "shop.Public.a-b_c.9");
}

TEST(TopicName, ReplacesEachOtherUtf16Unit) {
  EXPECT_EQ(topic_name("p", {"s", "a b$\""}), "p.s.a_b__");
  EXPECT_EQ(topic_name("p", {"é", "中x😀"}), "p._._x__");
}

TEST(TopicName, IsLimitedAfterReplacement) {
  EXPECT_EQ(topic_name(std::string(245, 'p'), {"中", "文"}).size(), 249U);
  EXPECT_THROW(topic_name(std::string(246, 'p'), {"s", "t"}), Failure);
}

TEST(TopicName, CollidesOnlyOverDotsAndUnderscores) {
  EXPECT_EQ(topic_collision_key("p.a_b.c"), topic_collision_key("p.a.b_c"));
  EXPECT_NE(topic_collision_key("p.a.b_c"), topic_collision_key("p.a.b-c"));
  EXPECT_NE(topic_collision_key("p.a.b"), topic_collision_key("p.a.B"));
}

}  // namespace
}  // namespace tailrace
