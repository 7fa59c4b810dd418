#include <gmock/gmock.h>

#include <set>

#include "fixture.h"

namespace tailrace::format {
namespace {

std::string shown_if_absent(const TablePtr& table, DecimalMode decimals = DecimalMode::string) {
  EncodedTable encoding(table, {.values = {decimals}, .fillers = true});
  encoding.encode(Operation::remove, {integer(1), Value::absent()}, {});
  return encoding.event(0)["before"]["v"].dump();
}

Json shown_if_unchanged(const Type& type, DecimalMode decimals = DecimalMode::string) {
  EncodedTable encoding(table_with(type), {.values = {decimals}});
  encoding.encode(Operation::update, {}, {integer(1), Value::unchanged()});
  return encoding.last_event()["after"]["v"];
}

Json headers_of(const EncodedTable& encoding, std::size_t index) {
  const Batch& batch = encoding.batch;
  const Record& record = batch.records.at(index);
  Json headers = Json::object();
  for (const Header& header : std::span(batch.headers).subspan(record.first_header, record.header_count))
    headers[std::string(header.name)] = Json::parse(batch.view(header.value).value());
  return headers;
}

Value all_zeros() {
  return Value::of_zero_date(0, 0, 0, 0);
}

TEST(Gap, IsNullWhereNoSchemaRequiresTheField) {
  EncodedTable encoding(table_with({TypeKind::date}, false, integer(3)));
  encoding.encode(Operation::update, {integer(1), Value::absent()}, {integer(1), all_zeros()});
  EXPECT_EQ(encoding.event(0)["before"].dump(), R"({"id":1,"v":null})");
  EXPECT_EQ(encoding.event(0)["after"].dump(), R"({"id":1,"v":null})");
  EXPECT_EQ(headers_of(encoding, 0).dump(), "{}");
}

TEST(Gap, InARequiredFieldIsAFillerThatAHeaderNames) {
  for (const EncodingType type : {EncodingType::json_with_schema, EncodingType::avro}) {
    EncodedTable encoding(table_with({TypeKind::date}, false, integer(3)), encoded_as(type));
    encoding.insert({integer(1), all_zeros()});
    encoding.encode(Operation::update, {integer(1), all_zeros()}, {integer(1), integer(9)});
    encoding.encode(Operation::update, {integer(1), integer(9)}, {integer(1), integer(8)});
    encoding.encode(Operation::remove, {integer(1), Value::absent()}, {});
    EXPECT_EQ(encoding.decoded(0)["after"]["v"], 3);
    EXPECT_EQ(encoding.decoded(3)["before"]["v"], 3);
    Json headers;
    for (std::size_t i = 0; i < encoding.batch.records.size(); ++i)
      headers.push_back(headers_of(encoding, i));
    EXPECT_EQ(headers.dump(), R"([{"__tailrace.fillers":["v"]},{"__tailrace.old_fillers":["v"]},{},)"
                              R"({"__tailrace.fillers":["v"]},{}])");
  }
}

TEST(ZeroDate, InAKeyIsUnlikeEveryOtherDate) {
  const std::vector<Value> dates{all_zeros(),
                                 Value::of_zero_date(2001, 0, 0, 0),
                                 Value::of_zero_date(2001, 0, 31, 0),
                                 Value::of_zero_date(2001, 1, 0, 0),
                                 Value::of_zero_date(9999, 12, 0, 0),
                                 integer(0)};
  for (const TypeKind kind : {TypeKind::date, TypeKind::timestamp}) {
    EncodedTable encoding(make_table("t", {{"day", {kind}, false}}, {0}));
    std::set<std::string> keys;
    for (const Value& date : dates) {
      encoding.insert({date});
      keys.emplace(encoding.key(encoding.batch.records.size() - 1).value());
    }
    EXPECT_EQ(keys.size(), dates.size());
    EXPECT_EQ(encoding.key(0), kind == TypeKind::date ? R"({"day":-1000000})" : R"({"day":-86400000000000})");
    EXPECT_EQ(headers_of(encoding, 0).dump(), R"({"__tailrace.fillers":["day"]})");
  }
}

TEST(UnchangedValue, IsNamedInAHeaderUnlessTheOldRowHasIt) {
  EncodedTable encoding(table_with({}));
  encoding.encode(Operation::update, {}, {integer(1), Value::unchanged()});
  encoding.encode(Operation::update, {integer(1), text("big")}, {integer(1), Value::unchanged()});
  EXPECT_EQ(headers_of(encoding, 0).dump(), R"({"__tailrace.unavailable":["v"]})");
  EXPECT_EQ(headers_of(encoding, 1).dump(), "{}");
}

TEST(Filler, IsNullIfAllowedAndElseTheDefault) {
  EXPECT_EQ(shown_if_absent(table_with({TypeKind::int32}, true, integer(3))), "null");
  EXPECT_EQ(shown_if_absent(table_with({TypeKind::int32}, false, integer(3))), "3");
  EXPECT_EQ(shown_if_absent(table_with({TypeKind::timestamp, 3}, false, integer(5000))), "5");
}

TEST(Filler, IsOtherwiseTheZeroOfItsType) {
  const std::vector<std::pair<Type, std::string>> zeros{
      {{TypeKind::boolean}, "false"},
      {{TypeKind::int64}, "0"},
      {{TypeKind::float32}, "0.0"},
      {{TypeKind::text}, R"("")"},
      {{TypeKind::bytes}, R"("")"},
      {{TypeKind::decimal, 9, 2}, R"("0.00")"},
      {{TypeKind::decimal, 9, -2}, R"("0")"},
      {{TypeKind::zoned_timestamp, 6}, R"("1970-01-01T00:00:00Z")"},
      {{TypeKind::point}, R"({"x":0.0,"y":0.0,"wkb":null,"srid":null})"},
      {array_of({}), "[]"}};
  for (const auto& [type, zero] : zeros) EXPECT_EQ(shown_if_absent(table_with(type, false)), zero);
  EXPECT_EQ(shown_if_absent(table_with({TypeKind::variable_decimal}, false), DecimalMode::precise),
            R"({"scale":0,"value":"AA=="})");
}

TEST(UnchangedValue, IsThePlaceholderInTheFormOfItsType) {
  const std::string words = "__debezium_unavailable_value";
  const std::string base64 = "X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ==";
  EXPECT_EQ(shown_if_unchanged({TypeKind::json}), words);
  EXPECT_EQ(shown_if_unchanged({TypeKind::bytes}), base64);
  EXPECT_EQ(shown_if_unchanged(array_of({TypeKind::text})), Json::array({words}));
  EXPECT_EQ(shown_if_unchanged(array_of({TypeKind::bytes})), Json::array({base64}));
  EXPECT_EQ(shown_if_unchanged(array_of({TypeKind::uuid})),
            Json::array({"b68a35a7-17ad-35b3-af2a-ae46edb4545a"}));
  EXPECT_EQ(shown_if_unchanged(array_of({TypeKind::int32})),
            Json(std::vector<int>(words.begin(), words.end())));
  EXPECT_EQ(shown_if_unchanged({TypeKind::variable_decimal}, DecimalMode::real), "NaN");
  EXPECT_EQ(shown_if_unchanged({TypeKind::variable_decimal}, DecimalMode::precise),
            Json({{"scale", 0}, {"value", base64}}));
}

TEST(UnchangedValue, ComesFromTheOldRowWhereThatHasItEvenInTheKey) {
  EncodedTable encoding(make_table("t", {{"id", {}}, {"known", {}}, {"unknown", {}}}, {0}));
  encoding.encode(Operation::update, {text("k"), text("big"), Value::absent()}, Cells(3, Value::unchanged()));
  ASSERT_EQ(encoding.batch.records.size(), 1);
  EXPECT_EQ(encoding.key(0), R"({"id":"k"})");
  EXPECT_EQ(encoding.event(0)["after"].dump(),
            R"({"id":"k","known":"big","unknown":"__debezium_unavailable_value"})");
}

TEST(StandIns, NeverEndUpInAKey) {
  EncodedTable encoding(table_with({}));
  EXPECT_THROW(encoding.encode(Operation::update, {}, {Value::unchanged(), {}}), BadRecord);
  EXPECT_THROW(encoding.encode(Operation::update, {Value::absent(), {}}, {integer(1), {}}), BadRecord);
  EXPECT_THROW(encoding.encode(Operation::remove, {Value::absent(), text("v")}, {}), BadRecord);
  EXPECT_EQ(encoding.batch.bytes.size(), 0);
}

}  // namespace
}  // namespace tailrace::format
