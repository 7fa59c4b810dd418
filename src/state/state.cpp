#include "state/state.h"

#include <algorithm>

namespace tailrace {

const Job* find_job(const TableStates& tables, const TableName& table, const std::string& id) {
  const auto entry = tables.find(table);
  if (entry == tables.end()) return nullptr;
  const auto job = std::ranges::find(entry->second.jobs, id, &Job::id);
  return job == entry->second.jobs.end() ? nullptr : &*job;
}

bool has_jobs(const TableStates& tables) {
  return std::ranges::any_of(
      tables, [](const auto& entry) { return !entry.second.jobs.empty() && !entry.second.is_paused; });
}

bool has_rows_to_read(const TableStates& tables) {
  return std::ranges::any_of(
      tables, [](const auto& entry) { return entry.second.snapshot && !entry.second.is_paused; });
}

}  // namespace tailrace
