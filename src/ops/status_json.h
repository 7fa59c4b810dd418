#pragma once

#include <nlohmann/json_fwd.hpp>
#include <span>

#include "ops/sample.h"

namespace tailrace::ops {

inline const char* kind_name(const Job& job) {
  return job.kind == Job::Kind::backfill ? "backfill" : "repair";
}

// What `tailrace status` and /status have in common.
nlohmann::ordered_json table_json(const TableName& name, const TableState& table);
nlohmann::ordered_json troubles_json(std::span<const Trouble> troubles);
void add_log_fields(nlohmann::ordered_json& json, const SourceLag& log, std::optional<double> lag_s);

// The answer to /status, on one line.
std::string status_json(const Sample& sample);

// One event of /events: the same with the charts' points, and only the tables that are of most interest.
std::string event_json(const Sample& sample);

// What a pipeline's page shows. It has every table, without the fields that say nothing.
std::string page_json(const Sample& sample);

// The answer to /status where there may be several pipelines: each one's, with counts in place of tables.
std::string list_json(const Samples& samples);

}  // namespace tailrace::ops
