#include "ops/metrics.h"

#include <prometheus/text_serializer.h>
#include <sys/resource.h>
#include <unistd.h>

#include <fstream>
#include <limits>

#include "base/version.h"
#include "ops/status_json.h"

namespace tailrace::ops {
namespace {

using prometheus::MetricType;
using Labels = std::vector<prometheus::ClientMetric::Label>;

class Exposition {
 public:
  // Labels the series that follow. An empty name gives them no label.
  void set_pipeline(std::string name) { pipeline_ = std::move(name); }

  // Begins a family, or goes back to it.
  Exposition& family(const std::string& name, const char* help) {
    const MetricType type = name.ends_with("_total") ? MetricType::Counter : MetricType::Gauge;
    current_ = &families_.try_emplace(name, prometheus::MetricFamily{name, help, type}).first->second;
    return *this;
  }

  template <typename Number>
  void add(Number value, Labels labels = {}) {
    prometheus::ClientMetric& metric = add_series(std::move(labels));
    metric.counter.value = metric.gauge.value = static_cast<double>(value);
  }

  template <typename Number>
  void add(const std::optional<Number>& value) {
    if (value) add(*value);
  }

  prometheus::ClientMetric::Histogram& add_histogram() {
    current_->type = MetricType::Histogram;
    return add_series({}).histogram;
  }

  std::string text() && {
    std::vector<prometheus::MetricFamily> list;
    list.reserve(families_.size());
    for (auto& [name, family] : families_) list.push_back(std::move(family));
    return prometheus::TextSerializer().Serialize(list);
  }

 private:
  prometheus::ClientMetric& add_series(Labels labels) {
    if (!pipeline_.empty()) labels.insert(labels.begin(), {"pipeline", pipeline_});
    return current_->metric.emplace_back(prometheus::ClientMetric{.label = std::move(labels)});
  }

  std::string pipeline_;
  std::map<std::string, prometheus::MetricFamily> families_;
  prometheus::MetricFamily* current_ = nullptr;
};

void add_traffic(Exposition& out, const MetricsSnapshot& metrics) {
  constexpr auto dead_letter = static_cast<std::size_t>(RecordKind::dead_letter);
  for (const auto& [table, traffic] : metrics.traffic) {
    for (std::size_t kind = 0; kind < dead_letter; ++kind) {
      if (traffic.at(kind).records == 0) continue;
      const Labels labels{{"table", table}, {"operation", record_kind_names.at(kind)}};
      out.family("tailrace_events_total", "Records committed to the sink.")
          .add(traffic.at(kind).records, labels);
      out.family("tailrace_event_bytes_total", "Their keys and values, before compression.")
          .add(traffic.at(kind).bytes, labels);
    }
    out.family("tailrace_dead_letters_total", "Changes sent to the dead-letter topic.")
        .add(traffic[dead_letter].records, {{"table", table}});
  }

  auto& histogram = out.family("tailrace_latency_seconds",
                               "From a transaction's commit in the database to that in the sink.")
                        .add_histogram();
  histogram.sample_sum = metrics.latency_sum_s;
  for (std::size_t i = 0; i < metrics.latencies.size(); ++i) {
    const bool is_last = i == MetricsSnapshot::latency_bounds_s.size();
    histogram.bucket.push_back(
        {histogram.sample_count += metrics.latencies.at(i),
         is_last ? std::numeric_limits<double>::infinity() : MetricsSnapshot::latency_bounds_s.at(i)});
  }
}

void add_progress(Exposition& out, const TableStates& tables) {
  std::size_t captured = 0;
  for (const auto& [name, table] : tables) {
    captured += table.is_captured() ? 1 : 0;
    const auto add = [&, dotted = name.dotted()](const char* work, const auto& progress) {
      const Labels labels{{"table", dotted}, {"work", work}};
      out.family("tailrace_progress_rows", "Rows read by a snapshot, backfill or repair that is not over.")
          .add(progress.rows_read, labels);
      out.family("tailrace_progress_estimated_rows", "The database's estimate of all its rows.")
          .add(progress.rows_estimated, labels);
    };
    if (table.snapshot) add("snapshot", *table.snapshot);
    if (!table.jobs.empty()) add(kind_name(table.jobs.front()), table.jobs.front());
  }
  out.family("tailrace_tables", "Tables that are captured.").add(captured);
}

void add_append_only_tables(Exposition& out, const TableStates& tables) {
  out.family("tailrace_table_inserts_only", "1 for each table whose updates and deletes are not captured.");
  for (const auto& [name, table] : tables) {
    if (table.is_captured() && table.has_only_inserts()) out.add(1, {{"table", name.dotted()}});
  }
}

void add_troubles(Exposition& out, const std::vector<Trouble>& troubles) {
  out.family("tailrace_table_trouble",
             "1 for each reason why a table is left out, behind, paused or being repaired.");
  for (const Trouble& trouble : troubles) {
    out.add(1, {{"table", trouble.table.dotted()},
                {"state", kind_name(trouble)},
                {"reason", trouble.reason},
                {"fix", trouble.fix}});
  }
}

void add_verifications(Exposition& out, const Sample& sample) {
  const auto results = [&]() -> Exposition& {
    return out.family("tailrace_verify_result", "1 for where each table stands under verify.every.");
  };
  const auto times = [&]() -> Exposition& {
    return out.family("tailrace_verify_timestamp_seconds", "When the table was last verified.");
  };
  const auto rows = [&]() -> Exposition& {
    return out.family("tailrace_verify_differing_rows", "Rows that were then missing, extra or different.");
  };
  // The families are described even while they are empty.
  results();
  times();
  rows();
  if (!sample.verify_every_s) return;
  const std::int64_t now_ms = wall_time_ms();
  for (const auto& [name, table] : *sample.metrics.tables) {
    if (!table.is_captured()) continue;
    const std::optional<Verification>& last = table.verification;
    const std::string dotted = name.dotted();
    const char* result = verify_result(last, *sample.verify_every_s, sample.counted_since_ms, now_ms);
    results().add(1, {{"table", dotted}, {"result", result}});
    if (!last || last->at_ms == 0 || !last->skipped.empty()) continue;
    times().add(last->at_ms / 1000, {{"table", dotted}});
    rows().add(last->missing + last->extra + last->different, {{"table", dotted}});
  }
}

void add_reloads(Exposition& out, const MetricsSnapshot& metrics) {
  out.family("tailrace_reloads_total", "Reloads that changed the settings, or were refused.");
  out.add(metrics.reloads, {{"result", "applied"}});
  out.add(metrics.reloads_refused, {{"result", "refused"}});
  out.family("tailrace_reload_refused", "1 if the last reload was refused.")
      .add(metrics.refused_reload.has_value());
  out.family("tailrace_config_file_differs", "1 if the file does not say what runs.")
      .add(metrics.file_differs);
}

void add_process(Exposition& out) {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  const auto seconds = [](const timeval& time) {
    return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
  };
  out.family("process_cpu_seconds_total", "User and system time.")
      .add(seconds(usage.ru_utime) + seconds(usage.ru_stime));
  std::int64_t size = 0;
  std::int64_t resident = 0;
  if (std::ifstream("/proc/self/statm") >> size >> resident)
    out.family("process_resident_memory_bytes", "Resident memory.").add(resident * sysconf(_SC_PAGESIZE));
}

void add_pipeline(Exposition& out, const Sample& sample) {
  const MetricsSnapshot& metrics = sample.metrics;
  out.set_pipeline(sample.name);
  out.family("tailrace_build_info", "The version, as a label.").add(1, {{"version", std::string(version())}});
  out.family("tailrace_healthy", "1 unless the pipeline is stuck.").add(sample.health.ok);
  out.family("tailrace_ready", "1 unless the source or the sink is out of reach or needs an operator.")
      .add(sample.readiness.ok);
  out.family("tailrace_state", "1 for the state that the instance is in.");
  for (std::size_t i = 0; i < phase_names.size(); ++i)
    out.add(!metrics.failure && i == static_cast<std::size_t>(metrics.phase), {{"state", phase_names.at(i)}});
  out.family("tailrace_pipeline_failed", "1 while one of several pipelines is stopped by an error.")
      .add(metrics.failure.has_value());

  out.family("tailrace_lag_seconds", "How far delivery is behind the database.").add(metrics.lag_s());
  out.family("tailrace_lag_bytes", "Log written after the stored position.").add(sample.log.behind_bytes);
  out.family("tailrace_retained_log_bytes", "Log that the database keeps for the pipeline.")
      .add(sample.log.retained_bytes);
  out.family("tailrace_log_room_bytes", "Log that PostgreSQL can still write before it gives the slot up.")
      .add(sample.log.room_bytes);
  out.family("tailrace_log_retention_seconds", "How long MySQL keeps its binlog.")
      .add(sample.log.retention_s);

  out.family("tailrace_commits_total", "Commits to the sink.").add(metrics.commits);
  out.family("tailrace_aborts_total", "Sink transactions that were given up.").add(metrics.aborts);
  out.family("tailrace_retries_total", "New starts from the stored position.").add(metrics.retries);
  out.family("tailrace_errors_total", "Errors that did not end the process.");
  for (std::size_t i = 0; i < metrics.errors.size(); ++i)
    out.add(metrics.errors.at(i), {{"kind", incident_kind_names.at(i)}});
  out.family("tailrace_zero_dates_total", "MySQL zero dates sent as null or as a filler.")
      .add(sample.zero_dates);
  out.family("tailrace_queue_bytes", "Memory of records that wait for the sink.").add(metrics.queue_bytes);
  out.family("tailrace_in_flight_bytes", "Records given to the sink, and not yet committed.")
      .add(metrics.in_flight_bytes);

  add_traffic(out, metrics);
  add_progress(out, *metrics.tables);
  add_append_only_tables(out, *metrics.tables);
  add_troubles(out, sample.troubles);
  add_verifications(out, sample);
  add_reloads(out, metrics);
}

}  // namespace

std::string metrics_text(const Sample& sample) {
  Exposition out;
  add_pipeline(out, sample);
  add_process(out);
  return std::move(out).text();
}

std::string list_metrics_text(const Samples& samples) {
  Exposition out;
  add_process(out);
  for (const auto& sample : samples) add_pipeline(out, *sample);
  return std::move(out).text();
}

}  // namespace tailrace::ops
