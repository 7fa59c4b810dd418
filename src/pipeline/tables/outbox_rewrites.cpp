#include "pipeline/tables/outbox_rewrites.h"

#include <algorithm>

#include "pipeline/tables/job_transitions.h"

namespace tailrace {

bool spoils_first_read(const TableState& stored, const Fingerprint& now,
                       const std::vector<std::string>& key) {
  if (!stored.snapshot && std::ranges::none_of(stored.jobs, table_event::is_first_read)) return false;
  const Fingerprint& last = stored.fingerprint;
  return std::ranges::any_of(now.columns, [&](const Fingerprint::Column& column) {
    if (column.number == 0 || (!key.empty() && std::ranges::count(key, column.name) == 0)) return false;
    const auto old = std::ranges::find(last.columns, column.name, &Fingerprint::Column::name);
    if (old == last.columns.end()) return false;
    return old->number != column.number || !std::ranges::includes(column.labels, old->labels) ||
           (old->revision != column.revision && last.storage != now.storage);
  });
}

bool is_rewritten_unseen(const TableSchema& shape, const TableStates& tables) {
  const auto stored = tables.find(shape.name);
  if (stored == tables.end()) return false;
  const std::string& seen = stored->second.fingerprint.storage;
  return !seen.empty() && !shape.fingerprint.storage.empty() && seen != shape.fingerprint.storage;
}

}  // namespace tailrace
