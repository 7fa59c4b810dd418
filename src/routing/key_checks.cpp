#include "routing/key_checks.h"

#include <fmt/format.h>
#include <algorithm>
#include <limits>
#include "routing/hiding_checks.h"

namespace tailrace {
namespace {

void check_doubles(const TableSchema& table, Findings& findings) {
  for (const std::size_t index : table.key) {
    const Column& column = table.columns[index];
    const bool fits =
        column.type.precision > 0 && column.type.precision <= std::numeric_limits<double>::digits10;
    if (column.type.kind != TypeKind::variable_decimal && (column.type.kind != TypeKind::decimal || fits))
      continue;
    findings.push_back(
        Finding::warning(fmt::format("two rows of {} can get the same key: {} has more digits than a double",
                                     table.name.dotted(), column.name),
                         "set format.decimals to string or precise"));
  }
}

}  // namespace

Findings check_keys(const std::vector<TablePtr>& tables, const Settings& settings, Router& router) {
  Findings findings;
  for (const TablePtr& table : tables) {
    try {
      const Destination to = router.destination_of(*table);
      const TablePtr shown = router.projection_of(table).table();
      if (to.outbox != nullptr) router.format().encoder_for(shown, to);  // It looks for its columns.
      if (settings.format.values.decimals == DecimalMode::real) check_doubles(*shown, findings);
    } catch (const Failure& failure) {
      findings.push_back(Finding::problem(failure.what(), failure.fix()));
    }
  }
  std::ranges::copy(check_hiding(tables, settings.tables, router.hidden()), std::back_inserter(findings));
  if (settings.tables.truncate != TruncateMode::delete_keys ||
      std::ranges::count(findings, Finding::Level::problem, &Finding::level) > 0)
    return findings;
  for (const Topic* topic : router.topics().topics_of(tables)) {
    if (!topic->keyed || !topic->has_rows || !router.topics().is_shared(*topic)) continue;
    findings.push_back(Finding::warning(
        fmt::format("topic {} is shared, so a TRUNCATE of one of its tables will stop the pipeline",
                    topic->name),
        "set tables.truncate to skip or event"));
  }
  return findings;
}

}  // namespace tailrace
