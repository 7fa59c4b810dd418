#pragma once

#include <atomic>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <stop_token>
#include <vector>

#include "metrics/progress_meter.h"
#include "pipeline/commit/committer.h"
#include "pipeline/snapshot/snapshot_plan.h"
#include "routing/router.h"

namespace tailrace {

// Reads a snapshot with several workers, in chunks that each carry their cursor. The log must have been
// submitted up to exactly the snapshot's position.
class Snapshotter {
 public:
  // `stop` is the source's, and is requested if a worker fails.
  Snapshotter(Snapshot& snapshot, Router& router, Committer& committer, const Tuning& tuning,
              std::stop_source stop)
      : snapshot_(snapshot),
        router_(router),
        committer_(committer),
        tuning_(tuning),
        stop_(std::move(stop)) {}

  // `resumed` says that the topics may hold records of these tables already.
  void run(const TableStates& tables, std::size_t workers, bool resumed);

 private:
  struct Chunk {
    Batch batch;
    std::vector<RangeStep> steps;
  };

  void submit_plan(bool resumed);
  void supervise(ProgressMeter& meter);
  std::unique_ptr<RangeReader> open_reader();
  void work(ProgressMeter& meter);
  void read_range(RangeReader& reader, const SnapshotPlan::Task& task, ProgressMeter& meter);
  void hand_over(Batch batch, RangeStep step);
  void submit(Chunk chunk, bool urgent);

  Snapshot& snapshot_;
  Router& router_;
  Committer& committer_;
  const Tuning tuning_;
  std::stop_source stop_;
  SnapshotPlan plan_;
  std::atomic<std::size_t> next_task_{0};

  std::mutex mutex_;
  std::condition_variable worker_ended_;
  std::size_t workers_running_ = 0;
  std::exception_ptr failure_;
  // The latest rows wait here until others follow, so that the very last one can be marked.
  Chunk held_;
};

}  // namespace tailrace
