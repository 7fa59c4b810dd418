#pragma once

#include <stop_token>
#include <string>

#include "pipeline/parts.h"

namespace tailrace::cli {

// A configuration file, and the connectors that it names. Nothing is connected yet.
struct Wiring : PipelineParts {
  // Only a command that `runs_pipeline` adds to a schema registry.
  Wiring(Settings own, bool runs_pipeline, const std::stop_token& stop);
  Wiring(const std::string& path, bool runs_pipeline, const std::stop_token& stop);
};

}  // namespace tailrace::cli
