#include "codec_fixture.h"
#include "mysql/codec/values/charset.h"
#include "mysql/codec/values/json_patch.h"
#include "mysql/codec/values/json_printer.h"
#include "mysql/codec/values/mariadb_values.h"
#include "mysql/codec/values/temporal.h"

namespace tailrace::mysql::codec_test {
namespace {

std::string converted(const std::string& charset, std::string_view hex) {
  Charsets charsets(Flavor::mysql, answer_charset_query);
  Arena arena;
  const std::string bytes = unhex(hex);
  const Value value = charsets.named(charset)->to_utf8(bytes, arena);
  return value.kind() == Value::Kind::invalid ? "invalid" : std::string(value.text());
}

TEST(MysqlCharsets, EveryEncodingBecomesUtf8) {
  EXPECT_EQ(converted("latin1", "803fe9"), "€?é");
  EXPECT_EQ(converted("gbk", "61d6d062"), "a中b");
  EXPECT_EQ(converted("gb18030", "8130813090308130e3329a35"), "\u0080\U00010000\U0010FFFF");
  EXPECT_EQ(converted("ucs2", "006103a9"), "aΩ");
  EXPECT_EQ(converted("utf16", "d83cdf0a"), "🌊");
  EXPECT_EQ(converted("utf16le", "3cd80adf"), "🌊");
  EXPECT_EQ(converted("utf32", "0001f30a"), "🌊");
}

TEST(MysqlCharsets, BytesWithNoUnicodeFormAreInvalid) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"cp1251", "98"},        {"gbk", "d6"},        {"gbk", "ff41"},   {"gbk", "a140"},
      {"gb18030", "e3329a36"}, {"ucs2", "d83cdf0a"}, {"utf16", "d83c"}, {"utf16", "006100"},
      {"utf32", "00110000"},   {"utf8mb3", "eda080"}};
  for (const auto& [charset, hex] : cases)
    EXPECT_EQ(converted(charset, hex), "invalid") << charset << ' ' << hex;
}

TEST(MysqlCharsets, TheServerIsAskedOnceForEach) {
  int queries = 0;
  Charsets charsets(Flavor::mysql, [&](const std::string& sql) {
    ++queries;
    return answer_charset_query(sql);
  });
  const auto first = charsets.of_collation(8);
  const int asked = queries;
  EXPECT_EQ(charsets.named("latin1"), first);
  EXPECT_EQ(charsets.of_collation(63), nullptr);
  EXPECT_EQ(queries, asked);
}

TEST(MysqlCharsets, OneThatTheServerDoesNotKnowIsRefused) {
  Charsets charsets(Flavor::mysql, answer_charset_query);
  EXPECT_THROW(charsets.named("klingon"), Failure);
  EXPECT_THROW(charsets.of_collation(9999), Failure);
}

TEST(MysqlDates, OneThatTheCalendarLacksIsInvalid) {
  EXPECT_EQ(days_since_1970(parse_datetime("2000-02-29").value()).integer(), 11016);
  EXPECT_EQ(days_since_1970(parse_datetime("1900-02-29").value()).kind(), Value::Kind::invalid);
}

TEST(MysqlDates, TextIsReadOnlyIfEachPartIsDigits) {
  const std::string good = "2024-02-29 23:05:09.012345";
  Arena arena;
  EXPECT_EQ(iso_timestamp(parse_datetime(good).value(), 6, arena).text(), "2024-02-29T23:05:09.012345Z");
  EXPECT_EQ(iso_timestamp(parse_datetime(good).value(), 2, arena).text(), "2024-02-29T23:05:09.01Z");
  EXPECT_EQ(iso_timestamp(parse_datetime(good).value(), 0, arena).text(), "2024-02-29T23:05:09Z");
  for (std::size_t i = 0; i < good.size(); ++i) {
    for (const char wrong : {'/', ';', '+', '\xB0'})
      EXPECT_FALSE(parse_datetime(std::string(good).replace(i, 1, 1, wrong))) << i;
  }
  EXPECT_EQ(parse_time_us("-838:59:59.5"), -3'020'399'500'000);
  for (const char* bad : {":00:00", "00:00:00.", "00:00:00.1234567"}) EXPECT_FALSE(parse_time_us(bad)) << bad;
}

TEST(MariadbCompression, ASizeThatTheBytesCannotHoldIsRefusedBeforeItIsAllocated) {
  Arena arena;
  EXPECT_THAT([&] { uncompressed_column(unhex("8cffffffff0300"), arena); },
              testing::ThrowsMessage<Malformed>(testing::HasSubstr("wrong size")));
}

std::string two_bytes(std::size_t number) {
  return {static_cast<char>(number), static_cast<char>(number >> 8U)};
}

// Arrays in arrays. Each has `items` entries, which all point at the next.
std::string nested_arrays(int depth, std::size_t items) {
  std::string array = two_bytes(0) + two_bytes(4);
  const std::size_t header_bytes = 4 + 3 * items;
  while (--depth > 0) {
    std::string header = two_bytes(items) + two_bytes(header_bytes + array.size());
    for (std::size_t i = 0; i < items; ++i) header += '\2' + two_bytes(header_bytes);
    array.insert(0, header);
  }
  return '\2' + array;
}

std::string printed(const std::string& document, const std::string& changes = "") {
  Arena arena;
  return std::string(
      (changes.empty() ? json_text(document, arena) : patched_json_text(document, changes, arena)).text());
}

TEST(MysqlJson, AnEmptyDocumentIsNull) {
  EXPECT_EQ(printed(""), "null");
}

TEST(MysqlJson, ALargeArrayHoldsIntegersOf32BitsInline) {
  EXPECT_EQ(printed(unhex("03020000001400000007ffffffff0c120000000161")), R"([-1, "a"])");
}

TEST(MysqlJson, NestingIsLimited) {
  EXPECT_EQ(printed(nested_arrays(100, 1)), std::string(100, '[') + std::string(100, ']'));
  EXPECT_THROW(printed(nested_arrays(json_depth_max + 1, 1)), Malformed);
}

TEST(MysqlJson, ItemsThatShareTheirBytesCannotMakeEndlessText) {
  EXPECT_THROW(printed(nested_arrays(90, 2)), Malformed);
}

TEST(MysqlJson, AChangeThatDoesNotFitItsDocumentIsMalformed) {
  const auto removal = [](const std::string& path) {
    return std::string{'\2', static_cast<char>(path.size())} + path;
  };
  EXPECT_EQ(printed(nested_arrays(3, 1), removal("$[last][0]")), "[[]]");
  for (const char* path : {"$", "$[1]", "$[last-1]", "$.a", "$[0][0][0]", "$[", "$.\"a", "$[*]", "a"})
    EXPECT_THROW(printed(nested_arrays(3, 1), removal(path)), Malformed) << path;
}

SnapshotRowDecoder keyed_by(const std::string& data_type, const std::string& charset = "",
                            const std::string& collation = "") {
  static std::atomic<std::uint64_t> zero_dates;
  Charsets charsets(Flavor::mysql, answer_charset_query);
  const CatalogColumn column{.name = "k`",
                             .data_type = data_type,
                             .column_type = data_type + "('z','a')",
                             .charset = charset,
                             .collation = collation};
  return {{{"shop", "t"}, {column}, {"k`"}}, {Flavor::mysql, charsets, zero_dates}};
}

std::string literal_of(const SnapshotRowDecoder& decoder,
                       const std::vector<std::optional<std::string_view>>& cells) {
  const KeyCursor cursor = decoder.cursor(cells);
  EXPECT_EQ(cursor, decoder.cursor_of_key(std::span(cells).last(1)));
  return decoder.key_literal(0, cursor.at(0));
}

TEST(MysqlCursors, LiteralsCompareAsTheirColumnsSort) {
  EXPECT_EQ(literal_of(keyed_by("bigint"), {"18446744073709551615"}), "18446744073709551615");
  EXPECT_EQ(literal_of(keyed_by("float"), {"0.10000000149011612"}), "0.10000000149011612e0");
  EXPECT_EQ(literal_of(keyed_by("varchar", "latin1"), {"\xE9'"}), "_latin1 x'e927'");
  EXPECT_EQ(literal_of(keyed_by("varbinary"), {""}), "x''");
  EXPECT_EQ(literal_of(keyed_by("time"), {"-01:00:00.5"}), "'-01:00:00.5'");
}

TEST(MysqlCursors, LabelsGoByTheirNumbers) {
  const SnapshotRowDecoder decoder = keyed_by("enum", "utf8mb4");
  EXPECT_EQ(decoder.select_list(), "`k```, CAST(`k``` AS UNSIGNED)");
  EXPECT_EQ(literal_of(decoder, {"a", "2"}), "2");
}

TEST(MysqlCursors, TextThatNoCursorHoldsNeverBecomesSql) {
  for (const char* type : {"int", "double", "date", "varbinary"})
    EXPECT_THROW(keyed_by(type).key_literal(0, "1' OR '1"), Malformed) << type;
}

TEST(MysqlCursors, AnotherCollationIsAnotherOrder) {
  EXPECT_NE(keyed_by("varchar", "latin1", "latin1_bin").key_order(),
            keyed_by("varchar", "latin1", "latin1_swedish_ci").key_order());
}

TEST(MysqlSnapshotRows, AnUnknownTypeIsRefusedByName) {
  EXPECT_THAT([] { keyed_by("tensor"); },
              testing::ThrowsMessage<Failure>(testing::HasSubstr("unknown type tensor")));
}

TEST(MysqlSourceBlock, ItsSchemaEqualsDebeziums) {
  const Json events = Json::parse(std::ifstream(TAILRACE_SOURCE_DIR "/tests/cases/events-mysql.json"));
  const Json recorded = Json::parse(events["with schemas"][0]["value"].get<std::string>());
  const std::array row{Value::of_integer(1)};
  EXPECT_EQ(encoded(keyed_by("int").schema(), row,
                    {.value_encoding = EncodingType::json_with_schema})["schema"]["fields"][2],
            recorded["schema"]["fields"][2]);
}

}  // namespace
}  // namespace tailrace::mysql::codec_test
