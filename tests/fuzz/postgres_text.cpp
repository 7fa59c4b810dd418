// Options: the format, and above it what the pieces are: a type with a modifier, a default and a value; a
// line of COPY; or texts to put into a line, an array and an hstore, and to get back.
#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/byte_reader.h"
#include "base/text.h"
#include "postgres/codec/row_decoder.h"
#include "postgres/codec/source_info.h"
#include "postgres/protocol/copy_text.h"
#include "postgres_types.h"
#include "targets.h"

namespace tailrace::fuzz {
namespace {

using Texts = std::vector<std::string_view>;

void check_postgres_value(Input& input) {
  ByteReader type(input.piece());
  const postgres::RowDecoder decoder({.name = {"s", "t"}},
                                     {{.name = "v",
                                       .type = type.take_big_endian<postgres::Oid>(3),
                                       .modifier = type.take_big_endian<int>(),
                                       .default_sql = std::string(input.piece())}},
                                     {"v"}, postgres_types());
  Arena arena;
  const Row row = decoder.decode({Value::of_text(input.piece())}, arena);
  check_encoding({.table = decoder.schema(), .after = row}, postgres::source_info(),
                 format_of(input.options()));
}

void check_copy_line(Input& input) {
  std::string_view text = input.piece();
  const std::size_t count = take_option(text);
  std::vector<char> line(text.begin(), text.end());
  postgres::Cells cells;
  postgres::split_copy_line(line, count, cells);
  require(cells.size() == count, "a line has the cells that were asked for");
}

std::string with_escapes(std::string_view text, std::string_view special, std::string_view letters) {
  std::string escaped;
  for (const char c : text) {
    const std::size_t index = special.find(c);
    if (index != std::string_view::npos) escaped += '\\';
    escaped += index == std::string_view::npos ? c : letters[index];
  }
  return escaped;
}

std::string double_quoted(std::string_view text) {
  return '"' + with_escapes(text, R"("\)", R"("\)") + '"';
}

void check_copy_round_trip(const Texts& texts) {
  std::string line = "\\N";
  for (const std::string_view text : texts) line += '\t' + with_escapes(text, "\\\t\n\r\b\f\v", "\\tnrbfv");
  line += '\n';
  postgres::Cells cells;
  postgres::split_copy_line(line, texts.size() + 1, cells);
  require(cells[0].is_null() && std::ranges::equal(std::span(cells).subspan(1), texts, {}, &Value::text),
          "COPY gives back what was written");
}

void check_array_round_trip(const Texts& texts) {
  std::string array = "{NULL";
  for (const std::string_view text : texts) {
    const bool bare =
        !text.empty() && text != "NULL" && text.find_first_of("{},\"\\ ") == std::string_view::npos;
    array += ',' + (bare ? std::string(text) : double_quoted(text));
  }
  array += '}';
  Arena arena;
  const Value value =
      postgres::ColumnCodec(postgres_types(), array_oid_offset + text_oid, -1).decode(array, arena);
  require(value.kind() == Value::Kind::list && value.list()[0].is_null() &&
              std::ranges::equal(value.list().subspan(1), texts, {}, &Value::text),
          "an array gives back what was written");
}

void check_hstore_round_trip(const Texts& texts) {
  nlohmann::json expected = nlohmann::json::object();
  std::vector<std::string> pairs;
  for (std::size_t i = 0; i < texts.size(); i += 2) {
    const bool has_value = i + 1 < texts.size();
    expected[std::string(texts[i])] = has_value ? nlohmann::json(texts[i + 1]) : nlohmann::json();
    pairs.push_back(double_quoted(texts[i]) + "=>" + (has_value ? double_quoted(texts[i + 1]) : "NULL"));
  }
  Arena arena;
  const Value value =
      postgres::ColumnCodec(postgres_types(), hstore_oid, -1).decode(join(pairs, ", "), arena);
  require(value.kind() == Value::Kind::text && nlohmann::json::parse(value.text()) == expected,
          "an hstore gives back what was written");
}

}  // namespace

void fuzz_postgres_text(Input& input) {
  const unsigned kind = (input.options() >> 3U) % 3;
  if (kind == 2) {
    Texts texts;
    while (!input.at_end()) texts.push_back(input.piece());
    check_copy_round_trip(texts);
    if (!std::ranges::all_of(texts, is_utf8)) return;
    check_array_round_trip(texts);
    check_hstore_round_trip(texts);
    return;
  }
  try {
    (kind == 0 ? check_postgres_value : check_copy_line)(input);
  } catch (const Malformed&) {
    return;
  }
}

}  // namespace tailrace::fuzz
