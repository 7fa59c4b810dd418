#pragma once

#include <stop_token>

#include "config/settings.h"
#include "connector/sink.h"
#include "connector/source.h"
#include "format/format.h"

namespace tailrace::inspect {

// The pipeline that is looked at. Its format must not add to a registry.
struct Subject {
  const Settings& settings;
  SinkConnector& sink;
  SourceConnector& source;
  const Format& format;
  std::stop_token stop;
};

}  // namespace tailrace::inspect
