#pragma once

#include "connector/source.h"
#include "pipeline/commit/committer.h"
#include "routing/router.h"

namespace tailrace {

// What the snapshot, the stream and the jobs of one attempt share. All of it outlives them.
struct AttemptContext {
  const Settings& settings;
  const Tuning& tuning;
  bool until_caught_up;
  Source& source;
  SinkConnector& sink;
  Router& router;
  Committer& committer;
  const PublishedTables& tables;
  Monitor& monitor;
  // Stops all reading, at a shutdown or after any thread's failure. The committer still commits what is
  // whole.
  std::stop_source stop;
  // Where the log ended before this attempt had it carry new tables. Nothing if no table awaits its first
  // read.
  std::optional<Position> carried_from;
};

}  // namespace tailrace
