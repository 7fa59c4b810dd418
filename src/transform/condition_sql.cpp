#include "transform/condition_sql.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace tailrace {
namespace {

const std::string& column_named_by(const Operand& operand, std::span<const std::string> columns) {
  const auto exact = std::ranges::find(columns, operand.text);
  if (exact != columns.end()) return *exact;
  const auto small = [](char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; };
  const auto is_alike = [&](const std::string& column) {
    return std::ranges::equal(column, operand.text, {}, small, small);
  };
  if (operand.kind == Operand::Kind::column && std::ranges::count_if(columns, is_alike) == 1)
    return *std::ranges::find_if(columns, is_alike);
  // A name in quotes is not repeated: it may be a value in the wrong kind of quotes.
  constexpr std::size_t shown_bytes_max = 64;
  const bool is_shown = operand.kind == Operand::Kind::column && operand.text.size() <= shown_bytes_max;
  throw BadCondition(operand.place, fmt::format("{} is not the name of a column that is sent unmasked",
                                                is_shown ? operand.text : "this"));
}

std::string operand_sql(const Operand& operand, std::span<const std::string> columns,
                        const SqlQuoting& quoting) {
  if (operand.kind == Operand::Kind::column || operand.kind == Operand::Kind::quoted_column)
    return quoting.name(column_named_by(operand, columns));
  return operand.kind == Operand::Kind::text ? quoting.text(operand.text) : operand.text;
}

// `items` are the SQL of the condition's parts or operands.
std::string combined_sql(Condition::Kind kind, std::span<const std::string> items) {
  switch (kind) {
    case Condition::Kind::any:
      return join(items, " OR ");
    case Condition::Kind::all:
      return join(items, " AND ");
    case Condition::Kind::negation:
      return "NOT " + items[0];
    case Condition::Kind::is_true:
      break;
    case Condition::Kind::is_null:
      return items[0] + " IS NULL";
    case Condition::Kind::equal:
      return join(items, " = ");
    case Condition::Kind::unequal:
      return join(items, " <> ");
    case Condition::Kind::less:
      return join(items, " < ");
    case Condition::Kind::at_most:
      return join(items, " <= ");
    case Condition::Kind::greater:
      return join(items, " > ");
    case Condition::Kind::at_least:
      return join(items, " >= ");
    case Condition::Kind::like:
      return join(items, " LIKE ");
    case Condition::Kind::between:
      return fmt::format("{} BETWEEN {} AND {}", items[0], items[1], items[2]);
    case Condition::Kind::in:
      return fmt::format("{} IN ({})", items[0], join(items.subspan(1), ", "));
  }
  return items[0];
}

}  // namespace

std::string condition_sql(const Condition& condition, std::span<const std::string> columns,
                          const SqlQuoting& quoting) {
  std::vector<std::string> items;
  items.reserve(condition.parts.size() + condition.operands.size());
  for (const Condition& part : condition.parts) items.push_back(condition_sql(part, columns, quoting));
  for (const Operand& operand : condition.operands) items.push_back(operand_sql(operand, columns, quoting));
  return '(' + combined_sql(condition.kind, items) + ')';
}

}  // namespace tailrace
