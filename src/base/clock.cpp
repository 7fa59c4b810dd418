#include "base/clock.h"

#include <condition_variable>
#include <mutex>

#include "base/error.h"

namespace tailrace {

namespace {

thread_local std::atomic<std::uint64_t>* life_signs = nullptr;

}  // namespace

LifeSigns::LifeSigns(std::atomic<std::uint64_t>& count) {
  life_signs = &count;
}

LifeSigns::~LifeSigns() {
  life_signs = nullptr;
}

void show_life() {
  if (life_signs != nullptr)
    life_signs->store(life_signs->load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
}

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
