#pragma once

#include <array>
#include <deque>
#include <map>
#include <memory>
#include <optional>

#include "base/clock.h"
#include "connector/finding.h"
#include "model/batch.h"
#include "state/state.h"

namespace tailrace {

struct Traffic {
  std::uint64_t records = 0;
  std::uint64_t bytes = 0;
};

using TableTraffic = std::array<Traffic, record_kind_count>;

// Something that went wrong. Its texts are served over HTTP, so they hold no value of a row.
struct Incident {
  enum class Kind : std::uint8_t { outage, replaced, table, job, dead_letter };
  static constexpr std::size_t kind_count = 5;

  Kind kind = Kind::outage;
  std::string text;
  std::string fix;
  std::int64_t time_ms = 0;  // Of the last time.
  std::uint64_t count = 1;
};

// How a running pipeline is doing, at one moment.
struct MetricsSnapshot {
  enum class Phase : std::uint8_t { starting, standby, snapshot, streaming };
  static constexpr std::array latency_bounds_s{0.005, 0.01, 0.025, 0.05, 0.1,  0.25,
                                               0.5,   1.0,  2.5,   10.0, 60.0, 600.0};

  // About how long ago the last delivered change was made, if a later one is waiting. Nothing unless
  // streaming.
  std::optional<double> lag_s() const;

  Clock::time_point taken_at;
  Phase phase = Phase::starting;
  std::optional<Incident> outage;  // Until it is over.
  Findings obstacles;              // They keep a table out until an operator acts.
  // Why each selected table that is not captured is left out, whether or not that is an obstacle.
  std::shared_ptr<const Findings> left_out = std::make_shared<Findings>();
  std::deque<Incident> incidents;  // The last few, newest first.

  Checkpoint checkpoint;
  std::shared_ptr<const TableStates> tables = std::make_shared<TableStates>();
  std::map<std::string, TableTraffic> traffic;

  std::uint64_t commits = 0;
  std::uint64_t aborts = 0;
  std::uint64_t retries = 0;
  std::array<std::uint64_t, Incident::kind_count> errors{};
  std::array<std::uint64_t, latency_bounds_s.size() + 1> latencies{};  // Up to each bound, and past the last.
  double latency_sum_s = 0;
  double last_latency_s = 0;
  Clock::time_point last_latency_at;
  std::optional<Clock::duration> last_latency_gap;  // Between the last two commits that held transactions.
  std::optional<Clock::time_point> moved_at;        // The last commit, or change of phase.
  std::optional<Clock::time_point> heard_at;        // The last sign of life on the log's connection.

  std::size_t queue_bytes = 0;
  std::size_t in_flight_bytes = 0;
  std::optional<Clock::time_point> waiting_since;  // Since when records, or an outage, have held delivery up.
  std::optional<Clock::time_point> sink_busy_since;  // When the sink's present call began.
  std::uint64_t reader_ticks = 0;                    // The watchdog's counts, which stop if a thread hangs.
  std::optional<std::uint64_t> writer_ticks;

  // The error that has stopped one of several pipelines, until it runs again. It is the outage too.
  std::optional<Incident> failure;
  std::optional<RefusedReload> refused_reload;  // The last reload, if that was refused.
  bool file_differs = false;                    // The file no longer says what runs.
  std::uint64_t reloads = 0;                    // Those that changed the settings.
  std::uint64_t reloads_refused = 0;
};

}  // namespace tailrace
