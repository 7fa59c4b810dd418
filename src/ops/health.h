#pragma once

#include "ops/sample.h"

namespace tailrace::ops {

// Whether changes can flow, with no help from anyone.
Verdict judge_readiness(const MetricsSnapshot& reading);

// Tells whether the process is stuck, which only a restart mends. It counts readings and not time, so a
// process that was frozen as a whole is not stuck when it wakes.
class Watchdog {
 public:
  explicit Watchdog(int silent_readings_max) : silent_readings_max_(silent_readings_max) {}

  // Call it once a second.
  Verdict judge(const MetricsSnapshot& reading);

 private:
  struct Thread {
    int note(std::optional<std::uint64_t> now);

    std::optional<std::uint64_t> signs;
    int silent_readings = 0;
  };

  int silent_readings_max_;
  Thread reader_;
  Thread writer_;
};

}  // namespace tailrace::ops
