#pragma once

#include <vector>

#include "connector/source.h"
#include "routing/topic_map.h"
#include "state/state.h"

namespace tailrace {

// What a snapshot has to read.
struct SnapshotPlan {
  struct Task {
    TablePtr table;
    KeyRange range;
  };

  std::map<TableName, SnapshotProgress> progress;  // To be stored before any row.
  std::vector<TablePtr> keyless;
  std::vector<Task> tasks;
};

// Keeps the ranges that an earlier snapshot left, where they still hold, and splits the other tables.
SnapshotPlan plan_snapshot(Snapshot& snapshot, const TableStates& tables, const TopicMap& topics,
                           std::size_t workers);

}  // namespace tailrace
