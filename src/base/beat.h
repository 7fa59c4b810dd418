#pragma once

#include "base/clock.h"

namespace tailrace {

// The time until the clock next shows a multiple of `interval`. Threads that pause by this wake together,
// which in a process of many idle pipelines costs less than waking one by one.
inline Milliseconds until_next_beat(Milliseconds interval) {
  if (interval <= Milliseconds::zero()) return interval;
  return std::chrono::ceil<Milliseconds>(interval - Clock::now().time_since_epoch() % interval);
}

}  // namespace tailrace
