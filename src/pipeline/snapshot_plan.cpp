#include "pipeline/snapshot_plan.h"

#include <algorithm>

#include "base/error.h"
#include "base/log.h"

namespace tailrace {
namespace {

std::vector<KeyRange> ranges_between(const std::vector<KeyCursor>& cuts) {
  std::vector<KeyRange> ranges(1);
  for (const KeyCursor& cut : cuts) {
    ranges.back().through = cut;
    ranges.push_back({.after = cut});
  }
  return ranges;
}

}  // namespace

SnapshotPlan plan_snapshot(Snapshot& snapshot, const TableStates& tables, std::size_t workers) {
  // More ranges than workers, so that they all finish at about the same time.
  const std::size_t ranges_max = workers == 1 ? 1 : workers * 4;
  SnapshotPlan plan;
  for (const auto& [name, state] : tables) {
    if (!state.snapshot) continue;
    const Snapshot::Table table = snapshot.describe(name);
    SnapshotProgress progress = *state.snapshot;
    if (table.schema->key.empty()) {
      progress = {.ranges = ranges_between({})};
      plan.keyless.push_back(table.schema);
    } else if (progress.ranges.empty() || progress.key_order != table.key_order) {
      if (!progress.ranges.empty()) {
        log::warning("the keys of {} sort differently than before: reading it from its start", name.dotted());
      }
      progress = {.ranges = ranges_between(snapshot.split(name, ranges_max)), .key_order = table.key_order};
    }
    progress.rows_estimated = table.rows_estimated;
    for (const KeyRange& range : progress.ranges) plan.tasks.push_back({table.schema, range});
    plan.progress.emplace(name, std::move(progress));
  }
  return plan;
}

void RangeStep::apply(State& state) const {
  std::optional<SnapshotProgress>& progress = state.edit_tables().at(table).snapshot;
  const auto range = std::ranges::find(progress->ranges, through, &KeyRange::through);
  require(range != progress->ranges.end(), "a range that is being read is in the state");
  progress->rows_read += rows;
  if (reached) {
    range->after = *reached;
    return;
  }
  progress->ranges.erase(range);
  if (progress->ranges.empty()) progress.reset();
}

}  // namespace tailrace
