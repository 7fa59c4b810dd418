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

// The same with the charts' points, and only the tables that are of most interest.
std::string page_json(const Sample& sample);

}  // namespace tailrace::ops
