#include "state/state_codec.h"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include "fixture.h"

namespace tailrace {
namespace {

// The document as this release writes it.
std::string raised(const std::string& document) {
  nlohmann::json json = nlohmann::json::parse(document);
  json["version"] = 3;
  if (!json.contains("tables")) return json.dump();
  for (nlohmann::json& table : json["tables"]) {
    if (table.erase("absent") > 0) table["status"] = "gone";
  }
  return json.dump();
}

TEST(StateCodec, OpensAVersion1CheckpointWhole) {
  const Checkpoint checkpoint = decode_checkpoint(state_fixture("checkpoint.json"));
  EXPECT_EQ(checkpoint.position, Position{"0/1A2B3C8"});
  EXPECT_EQ(checkpoint.split, (SplitTransaction{"0/1F00D10", 1500}));
  EXPECT_EQ(checkpoint.source.at("slot"), "tailrace_shop");
  EXPECT_EQ(encode_checkpoint(checkpoint), raised(state_fixture("checkpoint.json")));
}

TEST(StateCodec, OpensAVersion1TableListWhole) {
  const State state = decode_tables(state_fixture("tables.json"));
  const TableStates& tables = state.tables();
  EXPECT_FALSE(tables.at({"public", "customer"}).snapshot);
  EXPECT_THAT(tables.at({"public", "line"}).snapshot->ranges,
              testing::ElementsAre(KeyRange{{"7", "é-1"}, {"90", "z"}}, KeyRange{{"90", "z"}, {}}));
  EXPECT_EQ(encode_tables(state), raised(state_fixture("tables.json")));
}

TEST(StateCodec, OpensVersion2Whole) {
  const State state = decode_tables(state_fixture("tables.json", 2));
  const TableName staff{"public", "staff"};
  EXPECT_TRUE(state.tables().at({"public", "people"}).jobs.at(0).scrubs);
  EXPECT_THAT(state.hidden().at({"public", "people"}).followed,
              testing::Contains(FollowedColumn{{"pw", 2}, staff, "password", true}));
  EXPECT_THAT(state.key_pins().registry_ids, testing::ElementsAre(testing::Pair(testing::_, 7)));
  EXPECT_EQ(encode_tables(state), raised(state_fixture("tables.json", 2)));
  EXPECT_EQ(encode_checkpoint(decode_checkpoint(state_fixture("checkpoint.json", 2))),
            raised(state_fixture("checkpoint.json", 2)));
}

TEST(StateCodec, OpensAVersion1RequestWhole) {
  EXPECT_EQ(decode_request(state_fixture("request.json")),
            (Request{Request::Kind::backfill, "9c1d", {{"public", "customer"}}, "tier = 3"}));
}

TEST(StateCodec, RefusesANewerVersion) {
  EXPECT_THAT([] { decode_checkpoint(R"({"version":4})"); }, refused_with("has version 4"));
  EXPECT_THAT([] { decode_tables(R"({"version":4})"); }, refused_with("has version 4"));
  EXPECT_THAT([] { decode_request(R"({"version":2})"); }, refused_with("has version 2"));
}

TEST(StateCodec, RefusesDamage) {
  const std::string whole = state_fixture("checkpoint.json");
  for (std::size_t size = 0; size < whole.size(); ++size) {
    EXPECT_THAT([&] { decode_checkpoint(whole.substr(0, size)); }, refused_with("damaged"));
  }
  EXPECT_THAT([] { decode_tables(R"({"version":1,"tables":null})"); }, refused_with("damaged"));
  EXPECT_THAT([] { decode_tables(std::string(100'000, '[')); }, refused_with("nested too deeply"));
}

std::string fixture_with(const std::string& name, const std::string& old_text, const std::string& new_text) {
  std::string text = state_fixture(name);
  return text.replace(text.find(old_text), old_text.size(), new_text);
}

TEST(StateCodec, RefusesANumberThatItWouldHaveToBend) {
  for (const char* number : {"-1", "1.5", "1e300", "18446744073709551616", "true"}) {
    EXPECT_THAT([&] { decode_checkpoint(fixture_with("checkpoint.json", "1500", number)); },
                refused_with("changes_taken is not a whole number"));
    EXPECT_THAT([&] { decode_tables(fixture_with("tables.json", "900", number)); },
                refused_with("rows_estimated is not a whole number"));
  }
  EXPECT_THAT([] { decode_checkpoint(fixture_with("checkpoint.json", "412", "9223372036854775808")); },
              refused_with("requests_read is not a whole number"));
  EXPECT_THAT([] { decode_request(R"({"version":1.5})"); }, refused_with("version is not a whole number"));
}

TEST(StateCodec, RefusesATableThatIsListedTwice) {
  EXPECT_THAT([] { decode_tables(fixture_with("tables.json", R"("old")", R"("line")")); },
              refused_with("a table twice"));
}

TEST(StateCodec, RefusesBytesAfterAZeroByte) {
  EXPECT_THAT([] { decode_request(state_fixture("request.json") + '\0' + "more"); },
              refused_with("zero byte"));
}

TEST(StateCodec, ARefusalQuotesLittleAndOnlyText) {
  EXPECT_THAT([] { decode_request("\"\xff"); }, refused_with("'\"?'"));
  EXPECT_THAT([] { decode_request('"' + std::string(100'000, 'a')); },
              testing::ThrowsMessage<Failure>(testing::SizeIs(testing::Lt(300))));
}

TEST(StateCodec, BracketsInTextAreNoNesting) {
  const Request request{.where = "\\\"" + std::string(100, '[')};
  EXPECT_EQ(decode_request(encode_request(request)), request);
}

// In quadratic time this takes minutes, and so fails by the test's time limit.
TEST(StateCodec, ALongListIsReadInLinearTime) {
  std::string list;
  for (int i = 0; i < 400'000; ++i) list += "{},";
  EXPECT_THAT([&] { decode_tables(R"({"version":4,"tables":[)" + list + "{}]}"); },
              refused_with("has version 4"));
}

}  // namespace
}  // namespace tailrace
