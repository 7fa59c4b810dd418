#include "routing/filter_checks.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "base/text.h"
#include "config/rule_conditions.h"
#include "routing/rule_checks.h"
#include "transform/row_filter.h"

namespace tailrace {
namespace {

struct FilterFaults {
  TableRule rule;
  std::optional<Failure> where;
  std::optional<Failure> skip;
};

bool has_fitted(const TableRule& rule, const Fingerprint& stored) {
  const auto chooses_topic = [&](const std::string& column) {
    return names_column(rule.topic_column, column);
  };
  return stored.filter == digest_of_conditions(rule) &&
         (rule.topic_column.empty() ||
          (!rule.hides(rule.topic_column) && std::ranges::any_of(stored.filter_columns, chooses_topic)));
}

// Takes out the tables for which `takes_out` holds, given their faults.
template <typename TakesOut>
void sift(std::vector<TablePtr>& tables, const Settings& settings, TakesOut takes_out) {
  const auto filters = [](const Rule& rule) {
    return rule.where || rule.skip_unchanged || !rule.topic_column.empty();
  };
  if (std::ranges::none_of(settings.tables.rules, filters)) return;
  const TableRules rules(settings.tables);
  const bool follows_log = settings.snapshot.mode != SnapshotMode::only;
  std::erase_if(tables, [&](const TablePtr& table) {
    FilterFaults faults{rules.rule_for(table->name)};
    faults.where = where_fault(*table, faults.rule, follows_log);
    if (follows_log) faults.skip = skip_fault(*table, faults.rule);
    return takes_out(table->name, faults);
  });
}

// A typo in a rule's match would let all of a table's rows through.
Findings check_matches(const std::vector<TablePtr>& tables, const TableSettings& settings,
                       const TableStates& in_use) {
  const TableRules rules(settings);
  Findings findings;
  for (const Rule& rule : settings.rules) {
    if (!rule.where) continue;
    for (const Pattern& match : std::vector<Pattern>(rule.match.begin(), rule.match.end())) {
      const auto is_near = [&](const TablePtr& table) {
        return nearly_matches(match, table->name, tables) && rules.rule_for(table->name).where.empty();
      };
      const auto near = std::ranges::find_if(tables, is_near);
      if (near == tables.end()) continue;
      const TableName& name = (*near)->name;
      // A table that is being sent whole already has nothing more to lose.
      const bool is_whole = in_use.contains(name) && in_use.at(name).fingerprint.filter.empty();
      findings.push_back(
          {is_whole ? Finding::Level::warning : Finding::Level::problem,
           fmt::format("{}: this where is for {}, which is no captured table, and {} would be sent whole",
                       rule.where->place, match.text(), printable(name.dotted())),
           "correct the rule's match; or, if that is meant, give the table a rule with where: TRUE"});
    }
  }
  return findings;
}

}  // namespace

Findings refuse_unfit_filters(std::vector<TablePtr>& tables, const Settings& settings,
                              const TableStates& in_use) {
  Findings findings = check_matches(tables, settings.tables, in_use);
  sift(tables, settings, [&](const TableName& name, const FilterFaults& faults) {
    // A table that is new to the pipeline goes by the others, since whoever made it may not know of the rule.
    const auto was_used = [&](const auto& shows_use) {
      const auto own = in_use.find(name);
      if (own != in_use.end() && own->second.status != TableStatus::unlisted)
        return shows_use(own->second.fingerprint);
      return std::ranges::any_of(in_use,
                                 [&](const auto& other) { return shows_use(other.second.fingerprint); });
    };
    const std::size_t count = findings.size();
    if (faults.where && !was_used([&](const Fingerprint& stored) { return has_fitted(faults.rule, stored); }))
      findings.push_back(Finding::problem(faults.where->what(), faults.where->fix()));
    if (faults.skip && !was_used([](const Fingerprint& stored) { return stored.skips_unchanged; }))
      findings.push_back(Finding::problem(faults.skip->what(), faults.skip->fix()));
    return findings.size() > count;
  });
  return findings;
}

Findings withhold_unfit_filters(std::vector<TablePtr>& tables, const Settings& settings) {
  Findings findings;
  sift(tables, settings, [&](const TableName& name, const FilterFaults& faults) {
    if (faults.skip) findings.push_back(Finding::warning(faults.skip->what(), faults.skip->fix()));
    // An outbox is never read again, so it stays. Its first row that cannot be judged stops the pipeline.
    if (!faults.where || faults.rule.outbox != nullptr) return false;
    findings.push_back(Finding::warning(
        fmt::format("{} is left out, since {}", printable(name.dotted()), faults.where->what()),
        faults.where->fix()));
    findings.back().left_out = name;
    return true;
  });
  return findings;
}

}  // namespace tailrace
