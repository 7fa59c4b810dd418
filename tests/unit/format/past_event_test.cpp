#include "format/past_event.h"

#include <gtest/gtest.h>

#include <array>

namespace tailrace::format {
namespace {

using TwoDigests = std::array<std::uint64_t, 2>;

std::optional<TwoDigests> digests_of(std::string_view value) {
  TwoDigests digests{};
  if (!ColumnDigester({.columns = {{.name = "id"}, {.name = "v"}}}).digest(value, false, digests))
    return std::nullopt;
  return digests;
}

TEST(PastEvent, FindsTheRowBehindLookAlikesInStringsAndInTheOldRow) {
  const auto event = read_past_event(
      R"({"before":{"after":{"x":"\\"},"s":"\",\"after\":{}"},"after":{"id":[1,{"a":"}"}]},"op":"u"})");
  EXPECT_EQ(event->after, R"({"id":[1,{"a":"}"}]})");
  EXPECT_EQ(event->schema, "");
}

TEST(PastEvent, KeepsTheSchemaOfAWrappedEvent) {
  const auto event = read_past_event(R"({"schema": {"type":"struct"}, "payload": {"after": {"id": 1}}})");
  EXPECT_EQ(event->schema, R"({"type":"struct"})");
  EXPECT_EQ(event->after, R"({"id": 1})");
}

TEST(PastEvent, FindsNoRowInADeleteOrInAnythingCutShort) {
  EXPECT_FALSE(read_past_event(R"({"before":{"id":1},"after":null})"));
  const std::string whole = R"({"before":null,"after":{"id":1,"v":"a\"b"})";
  for (std::size_t size = 0; size < whole.size(); ++size)
    EXPECT_FALSE(read_past_event(whole.substr(0, size))) << size;
}

TEST(PastEvent, TakesAKeyWithAColumnNamedSchemaForNoWrapper) {
  EXPECT_EQ(payload_of(R"({"schema":"a","payload":1})"), R"({"schema":"a","payload":1})");
  EXPECT_EQ(payload_of(R"({"schema":{},"payload":{"id":1}})"), R"({"id":1})");
}

TEST(ColumnDigester, GoesByNameAndPassesOverDroppedColumns) {
  const auto plain = digests_of(R"({"after":{"id":1,"v":2}})");
  EXPECT_EQ(digests_of(R"({"after":{"v":2,"gone":3,"id":1}})"), plain);
  EXPECT_EQ(digests_of(R"({"after":{"id":1}})"), (TwoDigests{plain->at(0), 0}));
  const auto swapped = digests_of(R"({"after":{"id":2,"v":1}})");
  EXPECT_NE(swapped->at(0) + swapped->at(1), plain->at(0) + plain->at(1));
}

TEST(ColumnDigester, RefusesARowWithNoKnownColumnOrAPlaceholderInAnUnknownOne) {
  EXPECT_FALSE(digests_of(R"({"after":{}})"));
  EXPECT_FALSE(digests_of(R"({"after":{"id":1,"old":"__debezium_unavailable_value"}})"));
}

}  // namespace
}  // namespace tailrace::format
