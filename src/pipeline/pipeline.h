#pragma once

#include <stop_token>
#include <vector>

#include "config/settings.h"
#include "config/tuning.h"
#include "connector/sink.h"
#include "connector/source.h"
#include "format/format.h"
#include "metrics/monitor.h"

namespace tailrace {

struct Pipeline {
  const Settings& settings;
  SourceConnector& source;
  const Format& format;
  SinkConnector& sink;
  Monitor& monitor;
  bool until_caught_up = false;
  // Give up the stored position, and repair every table from the present end of the log.
  bool resync = false;
  std::vector<TableName> rekeyed;  // These may get another key, and are repaired. The position is kept.
  Tuning tuning;
  bool standby = false;  // Run only while no other instance is live.
};

// Runs until the work is done or `stop` fires, riding out every outage after the first connect. Throws Error.
void run_pipeline(const Pipeline& pipeline, const std::stop_token& stop);

}  // namespace tailrace
