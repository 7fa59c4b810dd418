#include "config/rule_conditions.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/hash.h"
#include "config/condition.h"

namespace tailrace {
namespace {

bool names_in_condition(const Condition& condition, const std::string& column) {
  const auto is_it = [&](const Operand& each) { return each.is_column() && names_column(each.text, column); };
  return std::ranges::any_of(condition.operands, is_it) ||
         std::ranges::any_of(condition.parts,
                             [&](const Condition& part) { return names_in_condition(part, column); });
}

// Its hash is stored, so a change to it, or to the numbers of the kinds, repairs every table with a `where`.
std::string spelled_out(const Condition& condition) {
  std::string text = fmt::format("({}", static_cast<int>(condition.kind));
  for (const Operand& operand : condition.operands)
    text += fmt::format(" {}:{}:{}", static_cast<int>(operand.kind), operand.text.size(), operand.text);
  for (const Condition& part : condition.parts) text += spelled_out(part);
  return text + ')';
}

}  // namespace

bool tests_column(const TableRule& rule, const std::string& column) {
  return names_column(rule.topic_column, column) ||
         std::ranges::any_of(rule.where, [&](const RowCondition* where) {
           return names_in_condition(parse_condition(where->text), column);
         });
}

std::string digest_of_conditions(const TableRule& rule) {
  if (rule.where.empty()) return {};
  std::set<std::string> sorted;
  for (const RowCondition* where : rule.where) sorted.insert(spelled_out(parse_condition(where->text)));
  std::string all;
  for (const std::string& each : sorted) all += each;
  // It is short, so that many conditions have the same one.
  constexpr std::uint64_t prime = 4'294'967'291;
  return fmt::format("{:08x}", fnv1a(all) % prime);
}

}  // namespace tailrace
