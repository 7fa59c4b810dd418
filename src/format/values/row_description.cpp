#include "format/values/row_description.h"

#include <fmt/core.h>

#include "base/calendar.h"
#include "base/text.h"

namespace tailrace::format {
namespace {

std::string describe_text(std::string_view text) {
  constexpr std::size_t shown_bytes_max = 100;
  if (is_utf8(text)) {
    const std::string_view shown = utf8_prefix(text, shown_bytes_max);
    return fmt::format("'{}'{}", printable(shown), shown.size() < text.size() ? "..." : "");
  }
  const std::string hex = "0x" + to_lower_hex(text.substr(0, shown_bytes_max / 2));
  return text.size() > shown_bytes_max / 2 ? hex + "..." : hex;
}

// The date alone. See Value::of_zero_date().
std::string describe_zero_date(const Value& value) {
  const std::int64_t days = value.integer() / calendar::day_us;
  return fmt::format("'{:04}-{:02}-{:02}'", days / 32 / 13, days / 32 % 13, days % 32);
}

}  // namespace

const Value& known_value(Row row, Row old_row, std::size_t index) {
  const bool in_old_row = row[index].kind() == Value::Kind::unchanged && !old_row.empty() &&
                          old_row[index].kind() != Value::Kind::absent;
  return in_old_row ? old_row[index] : row[index];
}

std::string describe_value(const Value& value, const Type& type) {
  switch (value.kind()) {
    case Value::Kind::null:
      return "null";
    case Value::Kind::zero_date:
      return describe_zero_date(value);
    case Value::Kind::boolean:
      return value.boolean() ? "true" : "false";
    case Value::Kind::integer:
      return type.kind == TypeKind::uint64 ? std::to_string(static_cast<std::uint64_t>(value.integer()))
                                           : std::to_string(value.integer());
    case Value::Kind::real:
      return fmt::format("{}", value.real());
    case Value::Kind::text:
      return describe_text(value.text());
    case Value::Kind::list:
      return fmt::format("({} items)", value.list().size());
    default:
      return "?";
  }
}

std::string describe_row(const TableSchema& table, Row row, Row old_row) {
  std::vector<std::string> parts;
  parts.reserve(table.key.size());
  for (const std::size_t key : table.key) {
    parts.push_back(printable(table.columns[key].name) + '=' +
                    describe_value(known_value(row, old_row, key), table.columns[key].type));
  }
  return fmt::format("table {}, {}", printable(table.name.dotted()),
                     parts.empty() ? "no key" : "key (" + join(parts, ", ") + ')');
}

std::string describe_row(const Change& change) {
  if (change.operation == Operation::truncate) return "table " + printable(change.table->name.dotted());
  const bool removed = change.operation == Operation::remove;
  return describe_row(*change.table, removed ? change.before : change.after, change.before);
}

}  // namespace tailrace::format
