#pragma once

#include <optional>
#include <string>

#include "sim/runtime/trace.h"

namespace tailrace::sim {

struct Outcome {
  std::optional<std::string> violation;
  std::string trace_tail;
  std::uint64_t digest = 0;
  Counts faults;           // By kind.
  Counts faults_by_point;  // Of those that struck a thread at a point.
  Counts work;             // Events, commits, switches of threads and simulated seconds.
};

// One random trial, which the seed decides from start to end. It chooses a configuration, runs the pipeline
// through a storm of writes and faults, lets all become calm, and checks the topics.
Outcome run_trial(std::uint64_t seed, Trace::Output output = Trace::Output::none);

}  // namespace tailrace::sim
