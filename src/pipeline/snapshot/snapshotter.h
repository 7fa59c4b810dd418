#pragma once

#include <atomic>
#include <exception>
#include "metrics/progress_meter.h"
#include "pipeline/commit/attempt_context.h"
#include "pipeline/snapshot/snapshot_plan.h"

namespace tailrace {

// Reads a snapshot with several workers, in chunks that each carry their cursor. The log must have been
// submitted up to exactly the snapshot's position.
class Snapshotter {
 public:
  Snapshotter(Snapshot& snapshot, AttemptContext& context)
      : snapshot_(snapshot),
        context_(context),
        router_(context.router),
        committer_(context.committer),
        tuning_(context.tuning),
        stop_(context.stop),
        follows_log_(context.settings.snapshot.mode != SnapshotMode::only) {}

  // `resumed` says that the topics may hold records of these tables already. It takes requests meanwhile,
  // and moves `requests_read` past them. Returns false if one has ended it early, and the attempt with it.
  bool run(const TableStates& tables, std::size_t workers, bool resumed, std::int64_t& requests_read);

 private:
  void plan_outboxes();
  TableEvents follow_keys();
  void submit_plan(bool resumed);
  void supervise(ProgressMeter& meter);
  std::unique_ptr<RangeReader> open_reader();
  void work(ProgressMeter& meter);
  void read_range(RangeReader& reader, const SnapshotPlan::Task& task, ProgressMeter& meter);
  void hand_over(Batch batch, TableEvents events);

  Snapshot& snapshot_;
  AttemptContext& context_;
  Router& router_;
  Committer& committer_;
  const Tuning& tuning_;
  std::stop_source stop_;
  const bool follows_log_;
  SnapshotPlan plan_;
  std::atomic<std::size_t> next_task_{0};

  Mutex mutex_;
  ConditionVariable worker_ended_;
  std::size_t workers_running_ GUARDED_BY(mutex_) = 0;
  std::exception_ptr failure_ GUARDED_BY(mutex_);
  // The latest rows wait here until others follow, so that the snapshot's very last row can be marked.
  Delivery held_ GUARDED_BY(mutex_);
};

}  // namespace tailrace
