#pragma once

#include <functional>
#include <stop_token>
#include <vector>

#include "config/settings.h"
#include "config/tuning.h"
#include "connector/sink.h"
#include "connector/source.h"
#include "failover/instance.h"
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
  // Called in each attempt, once the database and the stored state have taken the settings.
  std::function<void()> on_started = [] {};
};

// Runs until the work is done or `stop` fires, riding out every outage after the first connect. Throws Error.
void run_pipeline(const Pipeline& pipeline, const std::stop_token& stop);
// The same as an instance that may have run before.
void run_pipeline(const Pipeline& pipeline, Instance& instance, const std::stop_token& stop);

}  // namespace tailrace
