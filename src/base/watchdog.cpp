#include "base/watchdog.h"

namespace tailrace {
namespace {

thread_local std::atomic<std::uint64_t>* watched_count = nullptr;

}  // namespace

WatchdogScope::WatchdogScope(std::atomic<std::uint64_t>& count) {
  watched_count = &count;
}

WatchdogScope::~WatchdogScope() {
  watched_count = nullptr;
}

void feed_watchdog() {
  if (watched_count != nullptr)
    watched_count->store(watched_count->load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
}

}  // namespace tailrace
