#pragma once

#include <atomic>
#include "pipeline/stream/stream_injector.h"

namespace tailrace {

// Keeps all jobs together to backfill.rows_per_second. Any thread may call.
class Pacer {
 public:
  explicit Pacer(std::optional<int> rows_per_second) : rows_per_second_(rows_per_second) {}

  // Sleeps until these rows, and all that were counted before, are within the rate.
  void pace(std::size_t rows, const std::stop_token& stop) {
    if (rows_per_second_) sleep_for(std::chrono::ceil<Milliseconds>(count(rows) - Clock::now()), stop);
  }

 private:
  Clock::time_point count(std::size_t rows) {
    const std::chrono::microseconds cost(rows * 1'000'000 / *rows_per_second_);
    const Lock lock(mutex_);
    return paced_until_ = std::max(paced_until_ + cost, Clock::now());
  }

  const std::optional<int> rows_per_second_;
  Mutex mutex_;
  Clock::time_point paced_until_ GUARDED_BY(mutex_) = Clock::now();
};

// What the threads beside the stream share.
struct JobContext : AttemptContext {
  StreamInjector& injector;
  Pacer pacer{settings.backfill.rows_per_second};
  // Rises whenever the log may have begun to carry another table.
  std::atomic<std::uint64_t> captures{1};
  std::atomic<std::uint64_t> catalog_looks{0};  // Rises once all that a look has found is committed.
};

// The error as a job stores it.
std::string describe_with_fix(const Error& error);

// What one turn of a job works with.
struct JobTurn {
  JobContext& context;
  TableName table;
  Job job;
  TableReader& reader;
  TopicStore* topics;    // Null if the sink has none.
  std::stop_token stop;  // Ends the turn early.

  // Commits an event about the job, in its place in the stream.
  void commit(TableEvent event) const {
    context.injector.commit({.update = {.tables = {std::move(event)}}}, stop);
  }
};

enum class TurnResult : std::uint8_t {
  progressed,  // The job is done, or has stored how far it got.
  table_busy,  // The table came, went, was altered or is locked. The job can be tried again shortly.
  failed,      // It threw an error, and should rest for longer each time.
  interrupted,
};

}  // namespace tailrace
