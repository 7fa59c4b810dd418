#pragma once

#include <atomic>
#include <unordered_map>

#include "base/thread.h"
#include "metrics/metrics_snapshot.h"

namespace tailrace {

// What one commit delivers.
struct CommitStats {
  void add(const Batch& batch);

  std::unordered_map<const std::string*, TableTraffic> tables;
  std::vector<std::int64_t> transaction_times_us;  // When each committed in the database.
  std::size_t bytes = 0;
};

// Collects what a pipeline reports, across its attempts. Any thread may call, and no call waits for long.
class Monitor {
 public:
  MetricsSnapshot read();

  void enter(MetricsSnapshot::Phase phase);
  void note(Incident incident);
  void note_obstacles(const Findings& obstacles);
  // Keeps those of the findings that leave a table out, in place of the earlier ones.
  void note_left_out(Findings findings);
  // The database has sent something on the log's connection.
  void heard_from_source();

  // The pipeline has stopped on an error, and will be started again.
  void note_failure(std::string text, std::string fix);
  // A reload was not refused. It may have found nothing to change.
  void note_reload_accepted();
  // The pipeline has started with the settings of a reload.
  void note_reloaded();
  void note_refused_reload(std::string reason, std::string fix);
  std::optional<RefusedReload> refused_reload();
  void note_file_differs(bool differs);

  // From the thread that writes to the sink, in this order.
  void writer_began(const State& state, std::shared_ptr<const TableStates> tables);
  void sink_called(std::size_t in_flight_bytes);
  void sink_returned();
  void committed(const CommitStats& stats, const Checkpoint& checkpoint,
                 std::shared_ptr<const TableStates> tables);
  void writer_ended(bool left_uncommitted);

  std::atomic<std::size_t> queue_bytes{0};
  std::atomic<std::uint64_t> reader_ticks{0};
  std::atomic<std::uint64_t> writer_ticks{0};

 private:
  void record(Incident incident) REQUIRES(mutex_);
  void record_failed_jobs(const TableStates& tables) REQUIRES(mutex_);

  Mutex mutex_;
  MetricsSnapshot now_ GUARDED_BY(mutex_);
};

}  // namespace tailrace
