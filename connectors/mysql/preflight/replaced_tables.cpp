#include "mysql/preflight/replaced_tables.h"

#include <algorithm>
#include <chrono>
#include <map>
#include <set>

#include "base/clock.h"
#include "base/text.h"
#include "mysql/log/alteration_scan.h"

namespace tailrace::mysql {
namespace {

bool has_another_key(const TableSchema& table, const TableState& stored) {
  const auto type_in = [](const Fingerprint& fingerprint, const std::string& name) {
    const auto column = std::ranges::find(fingerprint.columns, name, &Fingerprint::Column::name);
    return column == fingerprint.columns.end() ? std::string() : column->type;
  };
  const auto is_retyped = [&](const std::string& name) {
    return type_in(table.fingerprint, name) != type_in(stored.fingerprint, name);
  };
  return table.key_names() != stored.key ||
         (!stored.fingerprint.columns.empty() && std::ranges::any_of(stored.key, is_retyped));
}

}  // namespace

std::vector<TableName> find_replaced_tables(const Connection& connection, const Preflight& preflight,
                                            const State& state, const std::stop_token& stop) {
  std::map<TableName, bool> keeps_old_key_columns;
  for (const TablePtr& table : preflight.plan.schemas) {
    const auto stored = state.tables().find(table->name);
    if (stored == state.tables().end() || stored->second.key.empty() || table->key.empty() ||
        !has_another_key(*table, stored->second))
      continue;
    keeps_old_key_columns[table->name] = std::ranges::all_of(
        stored->second.key,
        [&](const std::string& name) { return std::ranges::count(table->columns, name, &Column::name) > 0; });
  }
  if (keeps_old_key_columns.empty() || !preflight.has_backlog) return {};

  std::set<TableName> replaced;
  const auto take = [&](const Alteration& alteration) {
    TableName name = alteration.new_name;
    if (preflight.server.folds_case()) name = {lower_case(name.schema), lower_case(name.table)};
    const auto suspect = keeps_old_key_columns.find(name);
    if (suspect == keeps_old_key_columns.end()) return;
    const bool is_swapped = alteration.new_name != alteration.table;
    // A table that is swapped in with those columns is a migrated copy, whose key has changed.
    if (is_swapped && suspect->second) {
      replaced.erase(name);
    } else if (is_swapped || alteration.created) {
      replaced.insert(name);
    }
  };
  const auto deadline = Clock::now() + std::chrono::seconds(20);
  const auto goes_on = [&](const FilePlace&) { return Clock::now() < deadline; };
  scan_alterations(connection, LogPosition::of(*state.checkpoint.position), goes_on, take, stop);
  return {replaced.begin(), replaced.end()};
}

}  // namespace tailrace::mysql
