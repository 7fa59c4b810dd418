#include "state/state.h"

#include <algorithm>

namespace tailrace {

const Job* find_job(const TableStates& tables, const TableName& table, const std::string& id) {
  const auto entry = tables.find(table);
  if (entry == tables.end()) return nullptr;
  const auto job = std::ranges::find(entry->second.jobs, id, &Job::id);
  return job == entry->second.jobs.end() ? nullptr : &*job;
}

}  // namespace tailrace
