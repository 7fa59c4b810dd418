#include "mysql/backfill/typed_row.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <vector>

#include "base/byte_reader.h"
#include "base/text.h"
#include "mysql/client/sql.h"
#include "mysql/codec/catalog_codec.h"

namespace tailrace::mysql {
namespace {

// A value as a query would give it.
struct TypedCell {
  std::string text;
  std::string label_number;  // What an ENUM or a SET is sorted by.
};

bool is_all_digits(std::string_view text) {
  return text.find_first_not_of("0123456789") == std::string_view::npos;
}

std::string_view significant_decimals(std::string_view number) {
  const std::size_t point = number.find('.');
  if (point == std::string_view::npos) return {};
  return number.substr(point + 1, number.find_last_not_of('0') - point);
}

std::optional<std::string> typed_integer(const ColumnCodec& codec, const std::string& text) {
  if (const std::string word = lower_case(text); word == "true" || word == "false")
    return word == "true" ? "1" : "0";
  constexpr unsigned year_bits = 12;
  unsigned bits = codec.family == Family::bit ? codec.length : codec.length * 8;
  if (codec.family == Family::year) bits = year_bits;
  if (codec.is_unsigned || codec.family != Family::integer) {
    const auto number = parse_integer<std::uint64_t>(text);
    if (!number || (bits < 64 && *number >> bits != 0)) return std::nullopt;
    return std::to_string(*number);
  }
  const auto number = parse_integer<std::int64_t>(text);
  if (!number || (*number < 0 ? ~*number : *number) >> (bits - 1) != 0) return std::nullopt;
  return std::to_string(*number);
}

template <typename Real>
std::optional<std::string> typed_real(std::string_view text) {
  Real value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc{} || end != text.end() || !std::isfinite(value)) return std::nullopt;
  std::string exact = fmt::format("{}", static_cast<double>(value));
  std::erase(exact, '+');
  return exact;
}

std::optional<std::string> typed_decimal(const ColumnCodec& codec, std::string_view text) {
  const bool is_negative = text.starts_with('-');
  if (is_negative) text.remove_prefix(1);
  std::string_view whole = text.substr(0, text.find('.'));
  const std::string_view decimals = significant_decimals(text);
  if (text.empty() || text == "." || !is_all_digits(whole) || !is_all_digits(decimals)) return std::nullopt;
  while (whole.starts_with('0')) whole.remove_prefix(1);
  if (decimals.size() > codec.decimals || whole.size() > codec.length - codec.decimals) return std::nullopt;
  return fmt::format("{}{}{}{:0<{}}", is_negative ? "-" : "", whole.empty() ? "0" : whole,
                     codec.decimals > 0 ? "." : "", decimals, codec.decimals);
}

// ISO 8601's T and Z are taken too, since events have them.
std::optional<std::string> typed_time(const ColumnCodec& codec, std::string text) {
  constexpr std::size_t date_characters = 10;
  std::ranges::replace(text, 'T', ' ');
  if (codec.family == Family::timestamp && text.ends_with('Z')) text.pop_back();
  if (codec.family == Family::date && text.size() != date_characters) return std::nullopt;
  if (codec.family != Family::time && significant_decimals(text).size() > codec.decimals) return std::nullopt;
  return text;
}

std::optional<std::string> typed_bytes(const ColumnCodec& codec, const std::string& text) {
  const bool is_hex = text.starts_with("0x") || text.starts_with("\\x");
  std::optional<std::string> bytes = is_hex ? from_hex(text.substr(2)) : text;
  if (bytes && codec.family == Family::padded_bytes) {
    if (bytes->size() > codec.length) return std::nullopt;
    bytes->resize(codec.length, '\0');
  }
  return bytes;
}

// In the column's character set, which turns a character that it lacks into a question mark.
std::optional<std::string> typed_text(Connection& connection, const CatalogColumn& column,
                                      const std::string& text) {
  if (!is_utf8(text)) return std::nullopt;
  if (column.charset.empty()) return text;
  return connection.query_cell(
      fmt::format("SELECT CONVERT({0} USING {1}) FROM DUAL WHERE HEX(CONVERT(CONVERT({0} USING {1}) USING "
                  "utf8mb4)) = HEX({0})",
                  sql_text(text), column.charset));
}

std::optional<TypedCell> typed_labels(Connection& connection, const CatalogColumn& column,
                                      const ColumnCodec& codec, const std::string& text) {
  const bool is_set = codec.family == Family::set;
  const std::vector<std::string_view> given =
      is_set ? split_trimmed(text, ',') : std::vector<std::string_view>{text};
  std::vector<std::string> found;
  std::uint64_t number = 0;
  for (std::size_t i = 0; i < codec.labels.size(); ++i) {
    if (std::ranges::count(given, codec.labels[i]) == 0) continue;
    found.push_back(codec.labels[i]);
    number += is_set ? std::uint64_t{1} << i : i + 1;
  }
  if (found.size() != given.size()) return std::nullopt;
  std::optional<std::string> labels = typed_text(connection, column, join(found, ","));
  if (!labels) return std::nullopt;
  return TypedCell{std::move(*labels), std::to_string(number)};
}

std::optional<TypedCell> typed_cell(Connection& connection, const CatalogColumn& column,
                                    const ColumnCodec& codec, const std::string& text) {
  std::optional<std::string> cell;
  switch (codec.family) {
    case Family::integer:
    case Family::bit:
    case Family::year:
      cell = typed_integer(codec, text);
      break;
    case Family::float32:
      cell = typed_real<float>(text);
      break;
    case Family::float64:
      cell = typed_real<double>(text);
      break;
    case Family::decimal:
      cell = typed_decimal(codec, text);
      break;
    case Family::date:
    case Family::time:
    case Family::datetime:
    case Family::timestamp:
      cell = typed_time(codec, text);
      break;
    case Family::text:
    case Family::padded_text:
    case Family::json:
      cell = typed_text(connection, column, text);
      break;
    case Family::enumeration:
    case Family::set:
      return typed_labels(connection, column, codec, text);
    case Family::uuid:
    case Family::inet4:
    case Family::inet6:
      // Only MariaDB has these types, and its cast to them gives null for what it cannot read.
      cell = connection.query_cell(fmt::format("SELECT CAST({} AS {})", sql_text(text), column.data_type));
      break;
    default:
      cell = typed_bytes(codec, text);
  }
  if (!cell) return std::nullopt;
  return TypedCell{std::move(*cell)};
}

}  // namespace

std::optional<TypedRow> typed_row(CatalogSession& session, const KeyedTable& table,
                                  const std::map<std::string, std::string>& texts, Arena& arena) {
  const TableSchema& shape = *table.decoder().schema();
  const std::span<Value> values = arena.values(shape.columns.size());
  std::vector<std::optional<std::string_view>> key_cells(shape.key.size());
  for (std::size_t index = 0; index < values.size(); ++index) {
    const auto typed = texts.find(shape.columns[index].name);
    if (typed == texts.end()) continue;
    const CatalogColumn& column =
        *std::ranges::find(table.catalog().columns, typed->first, &CatalogColumn::name);
    const ColumnCodec codec = codec_of_catalog(shape.name, column, session.codec);
    const std::optional<TypedCell> cell = typed_cell(*session.connection, column, codec, typed->second);
    if (!cell) return std::nullopt;
    const std::string_view text = arena.copy(cell->text);
    try {
      values[index] = codec.of_cell(text, arena, session.codec.zero_dates);
    } catch (const Malformed&) {
      return std::nullopt;
    }
    if (values[index].kind() == Value::Kind::invalid) return std::nullopt;
    if (const auto part = std::ranges::find(shape.key, index); part != shape.key.end())
      key_cells[part - shape.key.begin()] =
          cell->label_number.empty() ? text : arena.copy(cell->label_number);
  }
  const bool has_key = std::ranges::all_of(key_cells, [](const auto& cell) { return cell.has_value(); });
  return TypedRow{values, has_key ? table.decoder().cursor_of_key(key_cells) : KeyCursor()};
}

}  // namespace tailrace::mysql
