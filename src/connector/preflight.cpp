#include "connector/preflight.h"

#include <fmt/core.h>

namespace tailrace {

StartingPoint::StartingPoint(const State* state) {
  if (state == nullptr) return;
  resync = state->checkpoint.resync;
  if (!state->checkpoint.position) return;
  position = state->checkpoint.position;
  split = state->checkpoint.split;
  tables = state->tables();
}

bool begins_with_snapshot(const Settings& settings) {
  return settings.snapshot.mode != SnapshotMode::never && !settings.source.start_from;
}

std::vector<std::string> stored_key(const TableStates& stored, const TableName& table) {
  const auto found = stored.find(table);
  return found == stored.end() ? std::vector<std::string>() : found->second.key;
}

Finding captured_count_finding(std::size_t count, std::string fix_if_none) {
  if (count == 0) return Finding::warning("no table is captured", std::move(fix_if_none));
  return Finding::ok(fmt::format("{} table(s) to capture", count));
}

Finding keyless_table_warning(const TableName& table, std::string_view detail, std::string_view sql_name) {
  return Finding::warning(
      fmt::format("{} has no key{}, so its records have none and its topic cannot be compacted",
                  table.dotted(), detail),
      fmt::format("ALTER TABLE {} ADD PRIMARY KEY (...);", sql_name));
}

}  // namespace tailrace
