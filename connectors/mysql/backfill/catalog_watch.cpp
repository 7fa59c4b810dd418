#include "mysql/backfill/catalog_watch.h"

#include <algorithm>
#include <utility>

#include "base/log.h"
#include "config/table_selection.h"
#include "mysql/catalog/column_grants.h"
#include "mysql/catalog/tables.h"

namespace tailrace::mysql {

void log_zero_dates(std::uint64_t count) {
  if (count > 0) log::warning("{} zero date(s) so far were sent as null, or as a filler", count);
}

CatalogWatch::CatalogWatch(std::unique_ptr<Connection> connection, std::atomic<std::uint64_t>& zero_dates,
                           const Settings& settings, const Preflight& preflight,
                           std::atomic<std::uint64_t>& captures)
    : session_(std::move(connection), zero_dates),
      settings_(settings),
      server_(preflight.server),
      captures_(captures),
      reported_(preflight.findings) {}

std::optional<std::vector<TablePtr>> CatalogWatch::look(const TableStates& stored) {
  if (const std::uint64_t count = session_.codec.zero_dates; count > zero_dates_logged_ * 2) {
    log_zero_dates(zero_dates_logged_ = count);
  }
  Connection& connection = *session_.connection;
  const TableSelection selection(settings_.tables);
  const TableRules rules(settings_.tables);
  std::size_t known = 0;
  bool has_new_table = false;
  for (const TableName& name : list_tables(connection, server_.folds_case())) {
    if (const auto entry = stored.find(name); entry != stored.end() && entry->second.is_captured()) {
      ++known;
    } else if (!has_new_table && selection.selects(name)) {
      const std::optional<CatalogTable> table = load_table(connection, name);
      has_new_table = table && !reading_problem(*table, rules.rule_for(name), server_.account);
    }
  }
  const auto present =
      std::ranges::count_if(stored, [](const auto& entry) { return entry.second.is_captured(); });
  if (!has_new_table && std::cmp_equal(known, present)) return std::nullopt;

  const LogStatus log =
      settings_.snapshot.mode == SnapshotMode::only ? LogStatus() : load_log_status(connection, server_);
  CapturePlan plan = plan_capture(connection, {.settings = settings_,
                                               .stored = stored,
                                               .server = server_,
                                               .log = log,
                                               .codec = session_.codec,
                                               .has_run = true});
  reported_.log_new(plan.findings);
  return std::move(plan.schemas);
}

}  // namespace tailrace::mysql
