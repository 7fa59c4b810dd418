#pragma once

#include <optional>
#include <stop_token>
#include "connector/finding.h"
#include "mysql/preflight/capture_plan.h"

namespace tailrace::mysql {

// All that is learned about the database before it is read. `check` prints the findings, and `run` stops at
// the first problem.
struct Preflight {
  Server server;
  CatalogCache catalog;
  CapturePlan plan;
  EarlyCatalog early;        // It has tables only if the log will be read.
  bool has_backlog = false;  // There is a stored position, and the binlog goes on from it.
  Findings findings;
};

// `state` is null if it is not known.
Preflight run_preflight(Connection& connection, const Settings& settings, const State* state,
                        const CodecContext& codec, const std::stop_token& stop);

// Parses source.start_from, as a position on `server`. Throws UsageError.
std::optional<LogPosition> configured_start(const SourceSettings& settings, const std::string& server);

}  // namespace tailrace::mysql
