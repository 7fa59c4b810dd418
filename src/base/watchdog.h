#pragma once

#include <atomic>
#include <cstdint>

namespace tailrace {

// While one exists, its thread raises `count` whenever it looks at a stop token, as every wait does. The
// health check takes a count that stands still for a thread that hangs.
class WatchdogScope {
 public:
  explicit WatchdogScope(std::atomic<std::uint64_t>& count);
  WatchdogScope(const WatchdogScope&) = delete;
  WatchdogScope& operator=(const WatchdogScope&) = delete;
  ~WatchdogScope();
};

// Raises the calling thread's count. For a wait that has no stop token.
void feed_watchdog();

}  // namespace tailrace
