#include "base/clock.h"

#include "base/error.h"
#include "base/thread.h"
#include "base/watchdog.h"

namespace tailrace {

Clock::time_point Clock::now() {
  return runtime().now();
}

std::int64_t wall_time_ns() {
  return runtime().wall_time_ns();
}

void check_stop(const std::stop_token& stop) {
  feed_watchdog();
  if (stop.stop_requested()) throw Interrupted();
}

bool sleep_for(Milliseconds duration, const std::stop_token& stop) {
  feed_watchdog();
  Mutex mutex;
  const Lock lock(mutex);
  ConditionVariable().wait_for(mutex, duration, [] { return false; }, stop);
  return !stop.stop_requested();
}

}  // namespace tailrace
