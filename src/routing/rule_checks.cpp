#include "routing/rule_checks.h"
#include "routing/distinct_keys.h"

#include <fmt/core.h>
#include <algorithm>
#include "format/values/field_plan.h"
#include "routing/field_checks.h"

namespace tailrace {
namespace {

std::optional<Finding> find_typo(const TableRules::IdleName& idle, const TableSchema& table,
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

// A rule must hide a column by its name in the database, and not by the one that `rename` gives it.
std::optional<Finding> find_field_name(const TableRules::IdleName& idle, const TableSchema& table,
                                       const HiddenColumns& hidden) {
  const std::string dotted = table.name.dotted();
  if (std::ranges::none_of(idle.tables, [&](const Pattern& each) { return each.matches(dotted); }))
    return std::nullopt;
  const TableRule rule = hidden.rule_for(table);
  for (const FieldRules::Rename& rename : rule.fields.renames) {
    const std::optional<std::size_t> index = format::find_column(table, rename.column);
    if (!index || !hides_column(idle.name, dotted, rename.field)) continue;
    const std::string& column = table.columns[*index].name;
    if (rule.hides(column) || rule.reveals(column)) continue;
    return Finding::problem(
        fmt::format("a rule hides {}, which is the name of a field but of no column, and {}.{} would be sent",
                    idle.name.text(), dotted, column),
        fmt::format("hide it as {}; or, if it is meant to be sent, list that under reveal_columns", column));
  }
  return std::nullopt;
}

// Refuses a rule whose typo would leave a column in the clear, and warns of columns that are hidden though no
// rule names them.
Findings check_hiding(const std::vector<TablePtr>& tables, const TableSettings& settings,
                      const HiddenColumns& hidden) {
  Findings findings;
  for (const TableRules::IdleName& idle : TableRules(settings).idle_names(tables)) {
    if (hidden.has_matched(idle)) continue;
    std::optional<Finding> typo;
    for (const TablePtr& table : tables) {
      if (!typo) typo = find_field_name(idle, *table, hidden);
      if (!typo) typo = find_typo(idle, *table, tables, hidden);
    }
    findings.push_back(typo.value_or(Finding::warning(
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

}  // namespace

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

Findings check_rules(const std::vector<TablePtr>& tables, const Settings& settings, Router& router) {
  Findings findings;
  for (const TablePtr& table : tables) {
    try {
      const Destination to = router.destination_of(*table);
      const TablePtr shown = router.transformer().transform_for(table)->table();
      if (to.outbox != nullptr) router.format().encoder_for(shown, to);  // Throws if a column is missing.
      if (to.outbox == nullptr && !router.topics().rule_for(table->name).key) {
        std::ranges::move(check_distinct_keys(*shown, format::modes_of(settings.format)),
                          std::back_inserter(findings));
      }
    } catch (const Failure& failure) {
      findings.push_back(Finding::problem(failure.what(), failure.fix()));
    }
  }
  if (std::ranges::count(findings, Finding::Level::problem, &Finding::level) == 0)
    std::ranges::copy(refuse_unfit_fields(tables, router), std::back_inserter(findings));
  std::ranges::copy(check_hiding(tables, settings.tables, router.hidden()), std::back_inserter(findings));
  if (settings.tables.truncate != TruncateMode::delete_keys ||
      std::ranges::count(findings, Finding::Level::problem, &Finding::level) > 0)
    return findings;
  std::set<std::string> mixed;
  router.topics().topics_of(tables);  // All are entered first, so that it is known which topics are shared.
  for (const TablePtr& table : tables) {
    const Topic& topic = router.topic_for(*table);
    if (topic.keyed && topic.has_rows && !router.topics().tells_keys_apart(topic, table->name))
      mixed.insert(topic.name);
  }
  for (const std::string& topic : mixed) {
    findings.push_back(Finding::warning(
        fmt::format("topic {} is shared, so a TRUNCATE of one of its tables will stop the pipeline", topic),
        "give its route a key_field with a value for each table, or set tables.truncate to skip or event"));
  }
  return findings;
}

}  // namespace tailrace
