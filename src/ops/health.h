#pragma once

#include "ops/sample.h"

namespace tailrace::ops {

// For /readyz: whether changes can flow without an operator's help.
ProbeResult check_readiness(const MetricsSnapshot& metrics);

// The probes of a process with several pipelines. Whoever acts on them acts on all its pipelines at once, so
// they fail only if every pipeline's does. Their reasons name the pipelines whose own probes fail.
ProbeResult check_process_health(const Samples& samples);
ProbeResult check_process_readiness(const Samples& samples);

// For /healthz: finds a thread of the pipeline that is stuck, which only a restart mends. It counts its own
// checks and not time, so a process that was frozen as a whole does not count as stuck when it wakes.
class Watchdog {
 public:
  explicit Watchdog(int idle_checks_max) : idle_checks_max_(idle_checks_max) {}

  // Call it once a second.
  ProbeResult check(const MetricsSnapshot& metrics);

 private:
  // Follows the counter that a thread raises while it works.
  struct Progress {
    // Returns for how many checks in a row the counter has stood still. A thread that does not exist has
    // none.
    int update(std::optional<std::uint64_t> now);

    std::optional<std::uint64_t> ticks;
    int idle_checks = 0;
  };

  int idle_checks_max_;
  Progress reader_;
  Progress writer_;
};

}  // namespace tailrace::ops
