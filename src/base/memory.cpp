#include "base/memory.h"

#include <malloc.h>

#include <atomic>
#include <chrono>

namespace tailrace {

// NOLINTBEGIN(concurrency-mt-unsafe): no thread has started.
void keep_freed_memory() {
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 128 << 20);
  // Blocks are made on one thread and freed on another, and each pool would keep its own.
  mallopt(M_ARENA_MAX, 2);
}
// NOLINTEND(concurrency-mt-unsafe)

void release_freed_memory() {
  // It walks the whole process's heap, so one call serves all the pipelines that ask at about the same time.
  using RealClock = std::chrono::steady_clock;
  static std::atomic<RealClock::time_point> due;
  const RealClock::time_point now = RealClock::now();
  RealClock::time_point was_due = due;
  if (now >= was_due && due.compare_exchange_strong(was_due, now + std::chrono::seconds(1))) malloc_trim(0);
}

}  // namespace tailrace
