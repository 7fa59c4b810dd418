#include "mysql/codec/charsets.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "mysql/codec/charset.h"

namespace tailrace::mysql {
namespace {

using Encoding = Charset::Encoding;

// The values that one byte of a character can have.
struct ByteRange {
  unsigned first;
  unsigned last;
};

[[noreturn]] void reject_charset(const std::string& what) {
  throw Failure(fmt::format("the server does not describe {}", printable(what)),
                "convert the columns that use it to utf8mb4, or leave their table out with tables.exclude");
}

std::optional<Encoding> unicode_encoding(std::string_view name) {
  if (name == "utf8mb4" || name == "utf8mb3" || name == "utf8") return Encoding::utf8;
  if (name == "ucs2") return Encoding::ucs2;
  if (name == "utf16") return Encoding::utf16;
  if (name == "utf16le") return Encoding::utf16le;
  if (name == "utf32") return Encoding::utf32;
  return std::nullopt;
}

// Every sequence within `ranges` beside its conversion, both in hexadecimal.
std::string conversions_sql(const std::string& charset, const std::vector<ByteRange>& ranges) {
  std::vector<std::string> bytes;
  std::vector<std::string> tables;
  for (const ByteRange& range : ranges) {
    std::string table = fmt::format("(SELECT {} AS n", range.first);
    for (unsigned byte = range.first + 1; byte <= range.last; ++byte)
      table += fmt::format(" UNION ALL SELECT {}", byte);
    bytes.push_back(fmt::format("b{}.n", tables.size()));
    tables.push_back(fmt::format("{}) AS b{}", table, tables.size()));
  }
  return fmt::format(
      "SELECT HEX(CHAR({0})), HEX(CONVERT(CONVERT(CHAR({0}) USING {1}) USING utf8mb4)) FROM {2}",
      join(bytes, ", "), charset, join(tables, ", "));
}

// For what it cannot convert, a server gives null, nothing, or question marks and what is left over.
std::optional<Charset::Mapping> mapping_of(const TextRow& row) {
  if (row.size() != 2 || !row[0] || !row[1]) return std::nullopt;
  const auto code = parse_integer<std::uint32_t>(*row[0], 16);
  const std::optional<std::string> converted = from_hex(*row[1]);
  if (!code || !converted || converted->empty() || !is_utf8(*converted)) return std::nullopt;
  std::string_view rest = *converted;
  const char32_t point = take_utf8(rest);
  if (!rest.empty() || (point == U'?' && *code != '?')) return std::nullopt;
  return Charset::Mapping{*code, point};
}

int character_bytes_max(const RunQuery& query, const std::string& name) {
  const auto is_word = [](char c) { return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || c == '_'; };
  if (!std::ranges::all_of(name, is_word)) return 0;
  const std::vector<TextRow> rows =
      query("SELECT MAXLEN FROM information_schema.CHARACTER_SETS WHERE CHARACTER_SET_NAME = '" + name + "'");
  if (rows.empty() || rows[0].empty()) return 0;
  return parse_integer<int>(rows[0][0].value_or("")).value_or(0);
}

Charset learn_charset(const RunQuery& query, const std::string& name) {
  if (const std::optional<Encoding> encoding = unicode_encoding(name)) return Charset(*encoding);
  const int bytes_max = character_bytes_max(query, name);
  const bool is_gb18030 = name == "gb18030";
  if (bytes_max < 1 || (bytes_max > 3 && !is_gb18030)) reject_charset("the character set " + name);

  std::vector<std::vector<ByteRange>> shapes{{{0x00, 0xFF}}};
  if (bytes_max >= 2) shapes.push_back({{0x80, 0xFF}, {0x40, 0xFF}});
  if (bytes_max == 3) shapes.push_back({{0x8F, 0x8F}, {0xA1, 0xFE}, {0xA1, 0xFE}});  // EUC's third plane.
  if (is_gb18030) shapes.push_back({{0x81, 0x84}, {0x30, 0x39}, {0x81, 0xFE}, {0x30, 0x39}});

  std::vector<Charset::Mapping> mappings;
  for (const std::vector<ByteRange>& shape : shapes) {
    for (const TextRow& row : query(conversions_sql(name, shape)))
      if (const auto mapping = mapping_of(row)) mappings.push_back(*mapping);
  }
  if (mappings.empty()) reject_charset("the character set " + name);
  return Charset(is_gb18030 ? Encoding::gb18030 : Encoding::table, mappings);
}

}  // namespace

std::shared_ptr<const Charset> Charsets::named(const std::string& name) {
  if (name == "binary") return nullptr;
  const std::scoped_lock lock(mutex_);
  std::shared_ptr<const Charset>& charset = charsets_[name];
  if (!charset) charset = std::make_shared<const Charset>(learn_charset(query_, name));
  return charset;
}

std::shared_ptr<const Charset> Charsets::of_collation(std::uint64_t id) {
  return named(name_of_collation(id));
}

std::string Charsets::name_of_collation(std::uint64_t id) {
  const std::scoped_lock lock(mutex_);
  if (!names_by_collation_.contains(id)) {
    // MariaDB's COLLATIONS has no ids for the collations that serve several character sets.
    const std::string view =
        flavor_ == Flavor::mariadb ? "COLLATION_CHARACTER_SET_APPLICABILITY" : "COLLATIONS";
    for (const TextRow& row : query_("SELECT ID, CHARACTER_SET_NAME FROM information_schema." + view)) {
      if (row.size() != 2 || !row[0] || !row[1]) continue;
      if (const auto known = parse_integer<std::uint64_t>(*row[0])) names_by_collation_[*known] = *row[1];
    }
  }
  const auto found = names_by_collation_.find(id);
  if (found == names_by_collation_.end()) reject_charset(fmt::format("the collation with id {}", id));
  return found->second;
}

}  // namespace tailrace::mysql
