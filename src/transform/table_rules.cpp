#include "transform/table_rules.h"

#include <algorithm>
#include <cctype>

namespace tailrace {
namespace {

std::vector<Pattern> column_patterns(const std::vector<std::string>& texts) {
  std::vector<Pattern> patterns;
  patterns.reserve(texts.size());
  for (const std::string& text : texts) patterns.emplace_back(text, Pattern::Of::columns);
  return patterns;
}

// Hiding errs on the safe side: the case of a plain name does not count.
bool hides_column(const Pattern& pattern, const std::string& table, const std::string& column) {
  return pattern.matches_column(table, column) ||
         (pattern.is_literal() && names_column(pattern.text(), column));
}

}  // namespace

bool TableRule::leaves_out(const std::string& column) const {
  const auto matches = [&](const Pattern& pattern) { return pattern.matches_column(table, column); };
  return (!included.empty() && std::ranges::none_of(included, matches)) ||
         std::ranges::any_of(excluded,
                             [&](const Pattern& pattern) { return hides_column(pattern, table, column); });
}

const TableRule::ColumnMask* TableRule::mask_of(const std::string& column, bool can_cut) const {
  const auto last = std::ranges::find_if(masks.rbegin(), masks.rend(), [&](const ColumnMask& mask) {
    const bool applies = can_cut || mask.mask->kind != Mask::Kind::truncate || mask.columns.is_literal();
    return applies && hides_column(mask.columns, table, column);
  });
  return last == masks.rend() ? nullptr : &*last;
}

TableRules::TableRules(const TableSettings& settings) {
  for (const Rule& rule : settings.rules) {
    TableRule own{.key = rule.key,
                  .topic = rule.topic,
                  .outbox = rule.outbox ? &*rule.outbox : nullptr,
                  .included = column_patterns(rule.include_columns.value_or(std::vector<std::string>())),
                  .excluded = column_patterns(rule.exclude_columns)};
    for (const Mask& mask : rule.masks) {
      for (const Pattern& columns : column_patterns(mask.columns)) own.masks.push_back({&mask, columns});
    }
    rules_.push_back({std::vector<Pattern>(rule.match.begin(), rule.match.end()), std::move(own)});
  }
}

TableRule TableRules::rule_for(const TableName& table) const {
  TableRule all{.table = table.dotted()};
  for (const auto& [tables, rule] : rules_) {
    if (std::ranges::none_of(tables, [&](const Pattern& pattern) { return pattern.matches(all.table); }))
      continue;
    if (rule.key) all.key = rule.key;
    if (rule.topic) all.topic = rule.topic;
    if (rule.outbox != nullptr) all.outbox = rule.outbox;
    if (!rule.included.empty()) all.included = rule.included;
    all.excluded.insert(all.excluded.end(), rule.excluded.begin(), rule.excluded.end());
    all.masks.insert(all.masks.end(), rule.masks.begin(), rule.masks.end());
  }
  return all;
}

std::vector<std::string> TableRules::idle_names(const std::vector<TablePtr>& tables) const {
  std::vector<std::string> idle;
  for (const Compiled& compiled : rules_) {
    std::vector<Pattern> names = compiled.rule.excluded;
    for (const TableRule::ColumnMask& mask : compiled.rule.masks) names.push_back(mask.columns);
    for (const TablePtr& table : tables) {
      const std::string dotted = table->name.dotted();
      if (std::ranges::none_of(compiled.tables, [&](const Pattern& each) { return each.matches(dotted); }))
        continue;
      for (const Column& column : table->columns)
        std::erase_if(names, [&](const Pattern& name) { return hides_column(name, dotted, column.name); });
    }
    for (const Pattern& name : names) idle.push_back(name.text());
  }
  return idle;
}

bool names_column(std::string_view name, std::string_view column) {
  return std::ranges::equal(
      name, column, [](unsigned char a, unsigned char b) { return std::tolower(a) == std::tolower(b); });
}

}  // namespace tailrace
