#include "base/clock.h"

#include <condition_variable>
#include <mutex>

#include "base/error.h"
#include "base/life_signs.h"

namespace tailrace {

std::int64_t wall_time_ns() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

void check_stop(const std::stop_token& stop) {
  show_life();
  if (stop.stop_requested()) throw Interrupted();
}

bool sleep_for(Milliseconds duration, const std::stop_token& stop) {
  show_life();
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, duration, [] { return false; });
  return !stop.stop_requested();
}

}  // namespace tailrace
