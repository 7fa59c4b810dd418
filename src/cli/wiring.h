#pragma once

#include <memory>
#include <string>

#include "config/settings.h"
#include "connector/sink.h"
#include "connector/source.h"
#include "format/format.h"

namespace tailrace::cli {

// A configuration file, and the connectors that it names. Nothing is connected yet.
struct Wiring {
  // Only a command that `runs_pipeline` adds to a schema registry.
  Wiring(const std::string& path, bool runs_pipeline, const std::stop_token& stop);

  const Settings settings;
  const std::unique_ptr<SinkConnector> sink;
  const std::unique_ptr<SourceConnector> source;
  const std::unique_ptr<Format> format;
};

}  // namespace tailrace::cli
