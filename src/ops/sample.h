#pragma once

#include <deque>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "connector/source.h"
#include "metrics/metrics_snapshot.h"
#include "ops/trouble.h"

namespace tailrace::ops {

// The answer of /healthz or /readyz.
struct ProbeResult {
  bool ok = true;
  std::string reason;
  std::string fix;
};

// One second of the page's charts.
struct Point {
  std::int64_t time_ms = 0;
  double records_per_s = 0;
  std::optional<double> lag_s;
};

// All that the endpoints show, at one moment.
struct Sample {
  std::string name;
  MetricsSnapshot metrics;
  ProbeResult health;
  ProbeResult readiness;
  SourceLag log;
  std::vector<Trouble> troubles;
  std::uint64_t zero_dates = 0;
  std::map<std::string, double> records_per_s;  // By table, over the last few seconds.
  std::deque<Point> history;
  std::optional<std::int64_t> log_read_at_ms;  // When the database was asked for `log`.
  std::int64_t counted_since_ms = 0;           // When the counters in `metrics` began.
  std::optional<std::int64_t> verify_every_s;
};

using Samples = std::vector<std::shared_ptr<const Sample>>;

inline constexpr std::array<const char*, 4> phase_names{"starting", "standby", "snapshot", "streaming"};
inline constexpr std::array<const char*, record_kind_count> record_kind_names{
    "read", "insert", "update", "delete", "truncate", "tombstone", "dead_letter"};
inline constexpr std::array<const char*, Incident::kind_count> incident_kind_names{
    "outage", "replaced", "table", "job", "dead_letter"};

inline const char* state_name(const MetricsSnapshot& metrics) {
  return metrics.failure ? "failed" : phase_names.at(static_cast<std::size_t>(metrics.phase));
}

inline std::uint64_t records_in(const TableTraffic& traffic) {
  std::uint64_t records = 0;
  for (const Traffic& part : traffic) records += part.records;
  return records;
}

}  // namespace tailrace::ops
