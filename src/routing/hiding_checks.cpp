#include "routing/hiding_checks.h"

#include <fmt/core.h>

#include <algorithm>

namespace tailrace {
namespace {

// Whether a rule's match has a slip in the schema or in the table, and names no table as it stands.
bool nearly_matches(const Pattern& match, const TableName& table, const std::vector<TablePtr>& tables) {
  const std::size_t dot = match.text().find('.');
  if (match.text().starts_with('/') || dot == std::string::npos || dot + 1 == match.text().size())
    return false;
  if (match.text()[dot + 1] == '/') return false;
  const Pattern schema(match.text().substr(0, dot), Pattern::Of::columns);
  const Pattern name(match.text().substr(dot + 1), Pattern::Of::columns);
  const bool is_near = (schema.matches(table.schema) && nearly_names(name, table.table)) ||
                       (nearly_names(schema, table.schema) && name.matches(table.table));
  return is_near && std::ranges::none_of(
                        tables, [&](const TablePtr& each) { return match.matches(each->name.dotted()); });
}

std::optional<Finding> find_slip(const TableRules::IdleName& idle, const TableSchema& table,
                                 const std::vector<TablePtr>& tables, const HiddenColumns& hidden) {
  const std::string dotted = table.name.dotted();
  const bool is_matched =
      std::ranges::any_of(idle.tables, [&](const Pattern& each) { return each.matches(dotted); });
  for (const Column& column : table.columns) {
    if (!(is_matched ? nearly_names(idle.name, column.name) : hides_column(idle.name, dotted, column.name)))
      continue;
    const auto near = std::ranges::find_if(
        idle.tables, [&](const Pattern& each) { return nearly_matches(each, table.name, tables); });
    if (!is_matched && near == idle.tables.end()) continue;
    if (const TableRule rule = hidden.rule_for(table); rule.hides(column.name) || rule.reveals(column.name))
      continue;
    return Finding::problem(
        is_matched ? fmt::format("a rule hides {}, which none of its tables has, and {}.{} would be sent",
                                 idle.name.text(), dotted, column.name)
                   : fmt::format("a rule hides {} of {}, which is no captured table, and {}.{} would be sent",
                                 idle.name.text(), near->text(), dotted, column.name),
        fmt::format("correct the name in tables.rules; or, if {} is meant to be sent, list it under "
                    "reveal_columns in a rule for {}",
                    column.name, dotted));
  }
  return std::nullopt;
}

}  // namespace

Findings check_hiding(const std::vector<TablePtr>& tables, const TableSettings& settings,
                      const HiddenColumns& hidden) {
  Findings findings;
  for (const TableRules::IdleName& idle : TableRules(settings).idle_names(tables)) {
    if (hidden.has_matched(idle)) continue;
    std::optional<Finding> slip;
    for (const TablePtr& table : tables) {
      if (!slip) slip = find_slip(idle, *table, tables, hidden);
    }
    findings.push_back(slip.value_or(Finding::warning(
        fmt::format("a rule hides {}, but none of its tables has such a column", idle.name.text()),
        "correct the name, or the rule's match, in tables.rules")));
  }
  for (const TablePtr& table : tables) {
    const TableRule rule = hidden.rule_for(*table);
    for (const Column& column : table->columns) {
      if (const TableRule::Followed* followed = rule.find_followed(column.name);
          followed != nullptr && !followed->is_held)
        findings.push_back(Finding::warning(followed->describe(rule.table), followed->fix(rule.table)));
    }
  }
  return findings;
}

}  // namespace tailrace
