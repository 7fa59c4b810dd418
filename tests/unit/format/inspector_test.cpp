#include <gmock/gmock.h>

#include "fixture.h"

namespace tailrace::format {
namespace {

using TwoDigests = std::array<std::uint64_t, 2>;

std::optional<TwoDigests> digests_of(std::string_view value) {
  TwoDigests digests{};
  if (!EncodedTable(table_with({})).inspector().digest_record(value, digests)) return std::nullopt;
  return digests;
}

TEST(Inspector, FindsTheRowBehindLookAlikesInStringsAndInTheOldRow) {
  EXPECT_EQ(digests_of(R"({"before":{"after":{"x":"\\"},"s":"\",\"after\":{}"},"after":{"id":[{"a":"}"}]}})"),
            digests_of(R"({"after":{"id":[{"a":"}"}]}})").value());
}

TEST(Inspector, LooksInsideASchemasWrapper) {
  EXPECT_EQ(digests_of(R"({"schema": {"type":"struct"}, "payload": {"after": {"id": 1}}})"),
            digests_of(R"({"after":{"id":1}})").value());
}

TEST(Inspector, FindsNoRowInADeleteOrInAnythingCutShort) {
  EXPECT_FALSE(digests_of(R"({"before":{"id":1},"after":null})"));
  const std::string whole = R"({"before":null,"after":{"id":1,"v":"a\"b"})";
  for (std::size_t size = 0; size < whole.size(); ++size)
    EXPECT_FALSE(digests_of(whole.substr(0, size))) << size;
}

TEST(Inspector, TakesAKeyWithAColumnNamedSchemaForNoWrapper) {
  const EncodedTable encoding(table_with({}));
  EXPECT_EQ(encoding.inspector().key_text(R"({"schema":"a","payload":1})"), R"({"schema":"a","payload":1})");
  EXPECT_EQ(encoding.inspector().key_text(R"({"schema":{},"payload":{"id":1}})"), R"({"id":1})");
}

TEST(Inspector, GoesByNameAndPassesOverDroppedColumns) {
  const auto plain = digests_of(R"({"after":{"id":1,"v":2}})");
  EXPECT_EQ(digests_of(R"({"after":{"v":2,"gone":3,"id":1}})"), plain);
  EXPECT_EQ(digests_of(R"({"after":{"id":1}})"), digests_of(R"({"after":{"id":1,"v":null}})").value());
  const auto swapped = digests_of(R"({"after":{"id":2,"v":1}})");
  EXPECT_NE(swapped->at(0) + swapped->at(1), plain->at(0) + plain->at(1));
}

TEST(Inspector, RefusesARowWithNoKnownColumnOrAPlaceholderInAnUnknownOne) {
  EXPECT_FALSE(digests_of(R"({"after":{}})"));
  EXPECT_FALSE(digests_of(R"({"after":{"id":1,"old":"__debezium_unavailable_value"}})"));
}

std::vector<FormatSettings> every_format() {
  std::vector<FormatSettings> all{{.type = FormatType::maxwell}};
  for (const EncodingType encoding :
       {EncodingType::json, EncodingType::json_with_schema, EncodingType::avro}) {
    all.push_back(encoded_as(encoding, {.tombstones = false}));
    all.push_back(encoded_as(encoding, {.type = FormatType::flat}));
    all.push_back(encoded_as(encoding, {.type = FormatType::flat, .flat = {FlatDeletes::rewrite}}));
  }
  return all;
}

TEST(Inspector, MatchesARowWithItsRecordAloneAndSeesItRemovedInEveryFormat) {
  for (const FormatSettings& settings : every_format()) {
    EncodedTable encoding(table_with({TypeKind::float32}), settings);
    TableInspector inspector = encoding.inspector();
    const auto digests = [&](double v) {
      const Cells row{integer(1), Value::of_real(v)};
      TwoDigests result{};
      EXPECT_EQ(inspector.digest_row({.table = encoding.table, .after = row}, result), encoding.key(0));
      return result;
    };
    encoding.insert({integer(1), Value::of_real(0.1F)});
    const std::string key(*encoding.key(0));
    const std::string value(*encoding.value(0));
    TwoDigests held{};
    ASSERT_TRUE(inspector.digest_record(value, held));
    EXPECT_EQ(held, digests(0.1F));
    EXPECT_NE(held, digests(0.2F));
    EXPECT_TRUE(inspector.is_live({.key = key, .value = value}));

    encoding.encoder->encode_removal({.origin = encoding.origin}, {.key = key, .value = value},
                                     encoding.batch);
    const std::size_t last = encoding.batch.records.size() - 1;
    EXPECT_EQ(encoding.key(last), key);
    EXPECT_FALSE(inspector.is_live({.key = key, .value = encoding.value(last)}));
  }
}

}  // namespace
}  // namespace tailrace::format
