// tests/cases/types-postgres.json, from the server's text to the event's JSON.

#include <gtest/gtest.h>

#include <fstream>
#include <map>
#include <nlohmann/json.hpp>
#include <random>

#include "codec_fixture.h"
#include "format/encodings/json_schema.h"

namespace tailrace::postgres::codec_test {
namespace {

using Json = nlohmann::ordered_json;

Json type_cases() {
  return Json::parse(std::ifstream(TAILRACE_SOURCE_DIR "/tests/cases/types-postgres.json"));
}

ColumnCodec codec_of(const Json& type_case) {
  static const std::map<std::string, std::pair<Oid, int>> types{{"boolean", {oid::boolean, -1}},
                                                                {"smallint", {oid::int2, -1}},
                                                                {"integer", {oid::int4, -1}},
                                                                {"bigint", {oid::int8, -1}},
                                                                {"oid", {oid::object_id, -1}},
                                                                {"real", {oid::float4, -1}},
                                                                {"double precision", {oid::float8, -1}},
                                                                {"float8", {oid::float8, -1}},
                                                                {"numeric(12,2)", {oid::numeric, 786438}},
                                                                {"numeric(40,0)", {oid::numeric, 2621444}},
                                                                {"numeric(5,-2)", {oid::numeric, 329730}},
                                                                {"numeric(6,2)", {oid::numeric, 393222}},
                                                                {"numeric", {oid::numeric, -1}},
                                                                {"money", {oid::money, -1}},
                                                                {"sale_price", {oid::sale_price, -1}},
                                                                {"text", {oid::text, -1}},
                                                                {"varchar(8)", {oid::varchar, 12}},
                                                                {"char(5)", {oid::bpchar, 9}},
                                                                {"\"char\"", {oid::one_byte_char, -1}},
                                                                {"name", {oid::name, -1}},
                                                                {"citext", {oid::citext, -1}},
                                                                {"bytea", {oid::bytea, -1}},
                                                                {"bit(1)", {oid::bit, 1}},
                                                                {"bit(10)", {oid::bit, 10}},
                                                                {"varbit(20)", {oid::varbit, 20}},
                                                                {"uuid", {oid::uuid, -1}},
                                                                {"json", {oid::json, -1}},
                                                                {"jsonb", {oid::jsonb, -1}},
                                                                {"xml", {oid::xml, -1}},
                                                                {"date", {oid::date, -1}},
                                                                {"time(3)", {oid::time, 3}},
                                                                {"time", {oid::time, -1}},
                                                                {"timetz", {oid::timetz, -1}},
                                                                {"timestamp(0)", {oid::timestamp, 0}},
                                                                {"timestamp", {oid::timestamp, -1}},
                                                                {"timestamptz", {oid::timestamptz, -1}},
                                                                {"timestamptz(3)", {oid::timestamptz, 3}},
                                                                {"interval", {oid::interval, -1}},
                                                                {"inet", {869, -1}},
                                                                {"cidr", {650, -1}},
                                                                {"macaddr", {829, -1}},
                                                                {"macaddr8", {774, -1}},
                                                                {"point", {oid::point, -1}},
                                                                {"int4range", {3904, -1}},
                                                                {"numrange", {3906, -1}},
                                                                {"daterange", {3912, -1}},
                                                                {"tstzrange", {3910, -1}},
                                                                {"tsvector", {oid::tsvector, -1}},
                                                                {"ltree", {oid::ltree, -1}},
                                                                {"hstore", {oid::hstore, -1}},
                                                                {"mood", {oid::mood, -1}}};
  const std::string name = type_case["type"];
  const auto [type, modifier] = types.at(name.substr(0, name.find('[')));
  return {sample_catalog(), name.ends_with("[]") ? oid::array(type) : type, modifier};
}

// What PostgreSQL 15 prints for a case: its literal without the quotes, unless it is listed here.
std::string server_text(const Json& type_case) {
  static const std::map<std::string, std::string> printed{
      {"boolean true", "t"},
      {"real 3.4028235e38", "3.4028235e+38"},
      {"real 16777216", "1.6777216e+07"},
      {"double precision -1.7976931348623157e308", "-1.7976931348623157e+308"},
      {"numeric(12,2) 0", "0.00"},
      {"numeric 1e30", "1000000000000000000000000000000"},
      {"money '1234.56'", "$1,234.56"},
      {"sale_price 12.5", "12.500"},
      {R"(text E'tab\t nl\n quote\" slash\\ \x01')", "tab\t nl\n quote\" slash\\ \x01"},
      {"char(5) 'ab'", "ab   "},
      {"bit(1) B'1'", "1"},
      {"bit(10) B'1000000011'", "1000000011"},
      {"varbit(20) B'101'", "101"},
      {R"(jsonb '{"b": 1.50, "a": "q\"\n"}')", R"({"a": "q\"\n", "b": 1.50})"},
      {"timestamptz '2024-06-01 12:00:00.120+02'", "2024-06-01 10:00:00.12+00"},
      {"interval '1 year 2 months 3 days 04:05:06.789'", "1 year 2 mons 3 days 04:05:06.789"},
      {"interval '0'", "00:00:00"},
      {"int4range '[1,10]'", "[1,11)"},
      {"tstzrange '[2024-01-01 00:00+00,2024-01-02 00:00+00)'",
       R"(["2024-01-01 00:00:00+00","2024-01-02 00:00:00+00"))"},
      {"tsvector 'a:1 fat:2 cat:3'", "'a':1 'cat':3 'fat':2"},
      {"hstore 'a=>1, b=>NULL'", R"("a"=>"1", "b"=>NULL)"},
      {R"(text[] ARRAY['a,b', 'NULL', NULL, '', 'q"\'])", R"({"a,b","NULL",NULL,"","q\"\\"})"},
      {"timestamptz[] ARRAY['2024-01-01 10:00+01'::timestamptz]", R"({"2024-01-01 09:00:00+00"})"},
      {R"(jsonb[] ARRAY['{"a": 1}'::jsonb])", R"({"{\"a\": 1}"})"}};
  const std::string sql = type_case["sql"];
  const auto listed = printed.find(type_case["type"].get<std::string>() + ' ' + sql);
  if (listed != printed.end()) return listed->second;
  return sql.starts_with('\'') ? sql.substr(1, sql.size() - 2) : sql;
}

TEST(TypeCases, GiveTheRecordedValues) {
  for (const Json& type_case : type_cases()) {
    SCOPED_TRACE(type_case.dump());
    const ColumnCodec codec = codec_of(type_case);
    const std::string text = server_text(type_case);
    Arena arena;
    const Value value = codec.decode(text, arena);
    EXPECT_EQ(Json::parse(shown(codec.type(), value)).dump(), type_case["value"].dump());

    const Json precise = type_case.value("precise", type_case["value"]);
    const std::string actual = shown(codec.type(), value, DecimalMode::precise);
    if (precise.contains("stop"))
      EXPECT_EQ(actual, "invalid");
    else
      EXPECT_EQ(Json::parse(actual).dump(), precise.dump());
  }
}

TEST(TypeCases, GiveTheRecordedSchemasByteForByte) {
  for (const Json& type_case : type_cases()) {
    if (!type_case.contains("schema")) continue;
    const format::Schema schema =
        format::column_schema({"v", codec_of(type_case).type()}, {{DecimalMode::precise}});
    EXPECT_EQ(format::schema_json(schema), type_case["schema"].dump()) << type_case["type"];
  }
}

TEST(TypeCases, GiveValidJsonOrAnInvalidValueHoweverTheyAreDamaged) {
  constexpr std::string_view alphabet = "0123456789-+.,: \\\"{}()[]=>eN\x01";
  std::mt19937 random(4);
  for (const Json& type_case : type_cases()) {
    const ColumnCodec codec = codec_of(type_case);
    if (codec.type().kind == TypeKind::text) continue;
    for (int round = 0; round < 200; ++round) {
      std::string text = server_text(type_case);
      for (int edits = 0; edits <= round % 3; ++edits)
        text.replace(random() % (text.size() + 1), random() % 3, random() % 3,
                     alphabet[random() % alphabet.size()]);
      Arena arena;
      const Value value = codec.decode(text, arena);
      for (const DecimalMode decimals : {DecimalMode::string, DecimalMode::precise, DecimalMode::real}) {
        const std::string json = shown(codec.type(), value, decimals);
        ASSERT_TRUE(json == "invalid" || Json::accept(json)) << text << " gave " << json;
      }
    }
  }
}

}  // namespace
}  // namespace tailrace::postgres::codec_test
