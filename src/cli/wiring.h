#pragma once

#include <memory>
#include <string>

#include "config/settings.h"
#include "format/encoder.h"
#include "pipeline/sink.h"
#include "pipeline/source.h"

namespace tailrace::cli {

// A configuration file, and the connectors that it names. Nothing is connected yet.
struct Wiring {
  explicit Wiring(const std::string& path);

  const Settings settings;
  const std::unique_ptr<SinkConnector> sink;
  const std::unique_ptr<SourceConnector> source;
  const std::unique_ptr<Format> format;
};

}  // namespace tailrace::cli
