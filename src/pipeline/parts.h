#pragma once

#include <memory>
#include <utility>

#include "config/settings.h"
#include "connector/sink.h"
#include "connector/source.h"
#include "format/format.h"

namespace tailrace {

// Settings, and the connectors that they name, which refer to them. Nothing is connected yet.
struct PipelineParts {
  explicit PipelineParts(Settings own) : settings(std::move(own)) {}
  PipelineParts(const PipelineParts&) = delete;
  PipelineParts& operator=(const PipelineParts&) = delete;
  ~PipelineParts() = default;

  const Settings settings;
  std::unique_ptr<SinkConnector> sink;
  std::unique_ptr<SourceConnector> source;
  std::unique_ptr<Format> format;
};

}  // namespace tailrace
