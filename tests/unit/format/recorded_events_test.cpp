// The statements of tests/cases/events-postgres.json, as the changes that PostgreSQL logs for them.

#include <gmock/gmock.h>

#include <fstream>
#include <map>

#include "fixture.h"

namespace tailrace::format {
namespace {

// Records by topic and key, each key's in order.
using Histories = std::map<std::string, std::vector<std::string>>;

void replace_member(std::string& event, const std::string& name, const std::string& next_name,
                    std::string_view value) {
  const std::size_t start = event.rfind('"' + name + "\":") + name.size() + 3;
  event.replace(start, event.find(",\"" + next_name + "\":", start) - start, value);
}

// Blanks what differs from run to run, and leaves every other byte alone.
std::string comparable(std::string event) {
  event.erase(event.rfind(R"(,"ts_ms":)"),
              event.find('}', event.rfind(R"(,"ts_ms":)")) - event.rfind(R"(,"ts_ms":)"));
  const bool streamed = event.find(R"("snapshot":null)") != std::string::npos;
  replace_member(event, "snapshot", "db", streamed ? "null" : "read");
  const std::map<std::string, std::string> varying{
      {"version", "connector"}, {"ts_ms", "snapshot"}, {"sequence", "ts_us"}, {"ts_us", "ts_ns"},
      {"ts_ns", "schema"},      {"txId", "lsn"},       {"lsn", "xmin"}};
  for (const auto& [name, next_name] : varying) replace_member(event, name, next_name, "_");
  return event;
}

Histories recorded(const std::string& section) {
  const Json cases = Json::parse(std::ifstream(TAILRACE_SOURCE_DIR "/tests/cases/events-postgres.json"));
  Histories histories;
  for (const Json& record : cases.at(section)) {
    const std::string topic = record["topic"];
    if (!topic.starts_with("shop.public.")) continue;
    std::string line = record["value"].is_null() ? "tombstone" : comparable(record["value"]);
    for (const auto& [name, value] : record["headers"].items())
      if (!name.starts_with("__debezium.context.")) line += ' ' + name + '=' + value.get<std::string>();
    histories[topic + ' ' + (record["key"].is_null() ? "null" : record["key"].get<std::string>())].push_back(
        line);
  }
  return histories;
}

void collect(const EncodedTable& encoding, Histories& histories) {
  const Batch& batch = encoding.batch;
  for (const Record& record : batch.records) {
    std::string line =
        record.value.is_null() ? "tombstone" : comparable(std::string(*batch.view(record.value)));
    for (const Header& header : std::span(batch.headers).subspan(record.first_header, record.header_count))
      line += ' ' + std::string(header.name) + '=' + std::string(*batch.view(header.value));
    histories[record.topic->name + ' ' + std::string(batch.view(record.key).value_or("null"))].push_back(
        line);
  }
}

Histories produced(FormatSettings settings, bool truncate) {
  settings.fillers = true;
  const Value absent = Value::absent();
  EncodedTable customer(make_table("customer",
                                   {{"id", {TypeKind::int32}, false, Constant(integer(0))},
                                    {"name", {TypeKind::text}, false},
                                    {"tier", {TypeKind::int32}, true, Constant(integer(3))}},
                                   {0}),
                        settings);
  customer.encode(Operation::read, {}, {integer(1), text("one"), integer(1)});
  customer.encode(Operation::read, {}, {integer(2), text("two"), {}});
  customer.insert({integer(3), text("three"), {}});
  customer.encode(Operation::update, {}, {integer(1), text("uno"), integer(1)});
  customer.encode(Operation::update, {integer(2), absent, absent}, {integer(20), text("two"), {}});
  customer.encode(Operation::remove, {integer(3), absent, absent}, {});

  EncodedTable line(make_table("line",
                               {{"sku", {TypeKind::text}, false},
                                {"cart", {TypeKind::int64}, false},
                                {"qty", {TypeKind::int32}, false}},
                               {1, 0}),
                    settings);
  const Cells one{text("é-1"), integer(7), integer(1)};
  const Cells two{text("é-1"), integer(7), integer(2)};
  line.encode(Operation::read, {}, one);
  line.encode(Operation::update, one, two);
  line.encode(Operation::remove, two, {});

  EncodedTable note(make_table("note", {{"body", {TypeKind::text}}}, {}), settings);
  note.insert({text("hi")});
  if (truncate) note.encode(Operation::truncate, {}, {});

  Histories histories;
  for (const EncodedTable* encoding : {&customer, &line, &note}) collect(*encoding, histories);
  return histories;
}

TEST(RecordedEvents, PlainRecordsEqualDebeziumsByteForByte) {
  EXPECT_THAT(produced({}, false), testing::ContainerEq(recorded("plain")));
}

TEST(RecordedEvents, RecordsWithSchemasEqualDebeziumsByteForByte) {
  EXPECT_THAT(produced(encoded_as(EncodingType::json_with_schema), false),
              testing::ContainerEq(recorded("with schemas")));
}

TEST(RecordedEvents, ATruncateEqualsDebeziums) {
  const std::string key = "shop.public.note null";
  std::string expected = recorded("with transactions, truncates and messages").at(key).back();
  replace_member(expected, "transaction", "op", "null");
  EXPECT_EQ(produced({}, true).at(key).back(), expected);
}

}  // namespace
}  // namespace tailrace::format
