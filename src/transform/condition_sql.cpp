#include "transform/condition_sql.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace tailrace {
namespace {

const std::string& column_named_by(const Operand& operand, std::span<const std::string> columns) {
  if (const std::optional<std::size_t> index = operand.find_in(columns)) return columns[*index];
  throw BadCondition(operand.place, fmt::format("{} is not the name of a column that is sent unmasked",
                                                operand.shown_name()));
}

struct SqlOperand {
  std::string sql;
  bool is_column = false;
  const ColumnOperators* operators = nullptr;

  // Empty unless it is a column whose type has its own operator for this symbol.
  std::string_view own_operator(std::string_view symbol) const {
    if (operators == nullptr) return {};
    const auto found = operators->by_symbol.find(symbol);
    return found == operators->by_symbol.end() ? std::string_view() : found->second;
  }
};

SqlOperand operand_sql(const Operand& operand, std::span<const std::string> columns,
                       const SqlQuoting& quoting) {
  if (!operand.is_column())
    return {.sql = operand.kind == Operand::Kind::text ? quoting.text(operand.text) : operand.text};
  const std::string& column = column_named_by(operand, columns);
  const auto own = quoting.operators.find(column);
  if (own == quoting.operators.end()) return {.sql = quoting.name(column), .is_column = true};
  return {.sql = quoting.name(column) + own->second.cast, .is_column = true, .operators = &own->second};
}

// A literal takes the type of the column. Columns of different types are left to the database's casts.
std::string comparison_sql(const SqlOperand& left, std::string_view symbol, const SqlOperand& right) {
  std::string_view own = (left.is_column ? left : right).own_operator(symbol);
  if (right.is_column && right.own_operator(symbol) != own) own = {};
  return fmt::format("{} {} {}", left.sql, own.empty() ? symbol : own, right.sql);
}

// IN and BETWEEN cannot name an operator, so they are spelled out for a type that has its own.
std::string test_sql(Condition::Kind kind, std::span<const SqlOperand> operands) {
  const SqlOperand& tested = operands[0];
  const bool is_spelled_out =
      std::ranges::any_of(operands, [](const SqlOperand& operand) { return operand.operators != nullptr; });
  switch (kind) {
    case Condition::Kind::is_null:
      return tested.sql + " IS NULL";
    case Condition::Kind::equal:
      return comparison_sql(tested, "=", operands[1]);
    case Condition::Kind::unequal:
      return comparison_sql(tested, "<>", operands[1]);
    case Condition::Kind::less:
      return comparison_sql(tested, "<", operands[1]);
    case Condition::Kind::at_most:
      return comparison_sql(tested, "<=", operands[1]);
    case Condition::Kind::greater:
      return comparison_sql(tested, ">", operands[1]);
    case Condition::Kind::at_least:
      return comparison_sql(tested, ">=", operands[1]);
    case Condition::Kind::like:
      return comparison_sql(tested, "LIKE", operands[1]);
    case Condition::Kind::between:
      if (is_spelled_out)
        return comparison_sql(tested, ">=", operands[1]) + " AND " +
               comparison_sql(tested, "<=", operands[2]);
      return fmt::format("{} BETWEEN {} AND {}", tested.sql, operands[1].sql, operands[2].sql);
    case Condition::Kind::in: {
      std::vector<std::string> items;
      for (const SqlOperand& item : operands.subspan(1))
        items.push_back(is_spelled_out ? comparison_sql(tested, "=", item) : item.sql);
      return is_spelled_out ? join(items, " OR ") : fmt::format("{} IN ({})", tested.sql, join(items, ", "));
    }
    default:
      return tested.sql;
  }
}

}  // namespace

std::string condition_sql(const Condition& condition, std::span<const std::string> columns,
                          const SqlQuoting& quoting) {
  if (condition.parts.empty()) {
    std::vector<SqlOperand> operands;
    operands.reserve(condition.operands.size());
    for (const Operand& operand : condition.operands)
      operands.push_back(operand_sql(operand, columns, quoting));
    return '(' + test_sql(condition.kind, operands) + ')';
  }
  std::vector<std::string> parts;
  parts.reserve(condition.parts.size());
  for (const Condition& part : condition.parts) parts.push_back(condition_sql(part, columns, quoting));
  if (condition.kind == Condition::Kind::negation) return "(NOT " + parts[0] + ')';
  return '(' + join(parts, condition.kind == Condition::Kind::any ? " OR " : " AND ") + ')';
}

}  // namespace tailrace
