#include "ops/status_json.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/version.h"

namespace tailrace::ops {
namespace {

using Json = nlohmann::ordered_json;

template <typename T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

std::optional<double> rounded(std::optional<double> value) {
  return value ? std::optional(std::round(*value * 1000) / 1000) : value;
}

Json probe_json(const ProbeResult& result) {
  return {{"ok", result.ok}, {"reason", result.reason}, {"fix", result.fix}};
}

Json tables_json(const Sample& sample, std::size_t count_max) {
  struct Entry {
    const TableStates::value_type* table;
    double rate;
  };
  std::vector<Entry> entries;
  for (const auto& table : *sample.metrics.tables) {
    const auto rate = sample.records_per_s.find(table.first.dotted());
    entries.push_back({&table, rate == sample.records_per_s.end() ? 0 : rate->second});
  }
  if (entries.size() > count_max) {
    std::ranges::stable_sort(entries, std::greater(), [](const Entry& entry) {
      const TableState& state = entry.table->second;
      return std::tuple(entry.rate, state.snapshot || !state.jobs.empty(), !state.is_captured());
    });
    entries.resize(count_max);
  }
  Json tables = Json::array();
  for (const auto& [table, rate] : entries) {
    Json& json = tables.emplace_back(table_json(table->first, table->second));
    json["records_per_second"] = or_null(rounded(rate));
    const auto traffic = sample.metrics.traffic.find(table->first.dotted());
    for (std::size_t kind = 0; kind < record_kind_count; ++kind) {
      json["records"][record_kind_names.at(kind)] =
          traffic == sample.metrics.traffic.end() ? 0 : traffic->second.at(kind).records;
    }
  }
  return tables;
}

Json sample_json(const Sample& sample, std::size_t tables_max) {
  const MetricsSnapshot& metrics = sample.metrics;
  const Checkpoint& checkpoint = metrics.checkpoint;
  Json json{{"name", sample.name},
            {"version", version()},
            {"state", phase_names.at(static_cast<std::size_t>(metrics.phase))},
            {"healthy", probe_json(sample.health)},
            {"ready", probe_json(sample.readiness)},
            {"position", checkpoint.position ? Json(checkpoint.position->text) : Json()}};
  add_log_fields(json, sample.log, metrics.lag_s());
  json["commits"] = metrics.commits;
  json["retries"] = metrics.retries;
  json["tables"] = tables_json(sample, tables_max);
  json["troubles"] =
      troubles_json(std::span(sample.troubles).first(std::min(sample.troubles.size(), tables_max)));
  Json& errors = json["errors"] = Json::array();
  for (const Incident& incident : metrics.incidents) {
    errors.push_back({{"time_ms", incident.time_ms},
                      {"kind", incident_kind_names.at(static_cast<std::size_t>(incident.kind))},
                      {"count", incident.count},
                      {"message", incident.text},
                      {"fix", incident.fix}});
  }
  return json;
}

std::string one_line(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace

Json table_json(const TableName& name, const TableState& table) {
  Json snapshot;
  if (table.snapshot)
    snapshot = {{"rows_read", table.snapshot->rows_read}, {"rows_estimated", table.snapshot->rows_estimated}};
  Json jobs = Json::array();
  for (const Job& job : table.jobs) {
    jobs.push_back(
        {{"kind", kind_name(job)}, {"rows_read", job.rows_read}, {"rows_estimated", job.rows_estimated}});
    if (!job.reason.empty()) jobs.back()["reason"] = job.reason;
    if (!job.error.empty()) jobs.back()["failing"] = true;
  }
  Json json{
      {"table", name.dotted()}, {"captured", table.is_captured()}, {"snapshot", snapshot}, {"jobs", jobs}};
  if (!table.behind.empty()) json["behind"] = table.behind;
  return json;
}

Json troubles_json(std::span<const Trouble> troubles) {
  Json list = Json::array();
  for (const Trouble& trouble : troubles) {
    list.push_back({{"table", trouble.table.dotted()},
                    {"state", kind_name(trouble)},
                    {"reason", trouble.reason},
                    {"fix", trouble.fix}});
  }
  return list;
}

void add_log_fields(Json& json, const SourceLag& log, std::optional<double> lag_s) {
  json["lag_bytes"] = or_null(log.behind_bytes);
  json["lag_seconds"] = or_null(rounded(lag_s));
  json["retained_bytes"] = or_null(log.retained_bytes);
  json["room_bytes"] = or_null(log.room_bytes);
  json["retention_seconds"] = or_null(log.retention_s);
  json["waiting"] = log.wait ? Json{{"reason", log.wait->text}, {"fix", log.wait->fix}} : Json();
}

std::string status_json(const Sample& sample) {
  return one_line(sample_json(sample, SIZE_MAX));
}

std::string page_json(const Sample& sample) {
  constexpr std::size_t tables_max = 100;
  Json json = sample_json(sample, tables_max);
  json["table_count"] = sample.metrics.tables->size();
  json["trouble_count"] = sample.troubles.size();
  for (const Point& point : sample.history)
    json["history"].push_back(
        {point.time_ms, or_null(rounded(point.records_per_s)), or_null(rounded(point.lag_s))});
  return one_line(json);
}

}  // namespace tailrace::ops
