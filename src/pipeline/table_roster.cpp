#include "pipeline/table_roster.h"

#include <algorithm>
#include <set>

#include "base/log.h"
#include "transform/table_selection.h"

namespace tailrace {

void check_state_fits(const State& state, const Settings& settings, const std::vector<TablePtr>& found) {
  if (!state.checkpoint.position) return;
  if (state.checkpoint.snapshot_only != (settings.snapshot.mode == SnapshotMode::only)) {
    throw Failure(
        state.checkpoint.snapshot_only
            ? "the stored state is from a run with snapshot.mode only, which kept no log to follow"
            : "snapshot.mode is only, but the stored state is from a pipeline that follows the log",
        "set snapshot.mode back, give this pipeline another name, or run `tailrace drop FILE --yes`");
  }
  for (const TablePtr& table : found) {
    const auto stored = state.tables().find(table->name);
    if (stored != state.tables().end() && stored->second.id != table->id) {
      throw Failure(fmt::format("{} is not the table that was captured under that name: it was replaced",
                                table->name.dotted()),
                    "run `tailrace resync FILE --yes`");
    }
  }
}

void retire_tables(State& state, const Settings& settings, const std::vector<TablePtr>& found) {
  TableStates& tables = state.edit_tables();
  if (!state.checkpoint.position) tables.clear();

  const TableSelection selection(settings.tables);
  std::erase_if(tables, [&](const auto& entry) {
    if (selection.selects(entry.first)) return false;
    log::info("{} left the configuration, and is no longer captured", entry.first.dotted());
    return true;
  });

  std::set<TableName> present;
  for (const TablePtr& table : found) present.insert(table->name);
  for (auto& [name, table] : tables) {
    if (present.contains(name)) continue;
    log::warning("{} is no longer in the database; its topic keeps its rows", name.dotted());
    table.snapshot.reset();
  }
}

void enrol_tables(State& state, const std::vector<TablePtr>& found, Router& router, bool snapshot) {
  for (const TablePtr& table : found) {
    if (state.tables().contains(table->name)) continue;
    TableState entry = router.describe(table);
    if (snapshot) entry.snapshot.emplace();
    state.edit_tables().emplace(table->name, std::move(entry));
  }
}

bool has_rows_to_read(const TableStates& tables) {
  return std::ranges::any_of(tables, [](const auto& entry) { return entry.second.snapshot.has_value(); });
}

}  // namespace tailrace
