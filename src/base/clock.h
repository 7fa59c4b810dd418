#pragma once

#include <chrono>
#include <cstdint>
#include <stop_token>

namespace tailrace {

// The steady clock, read through the Runtime.
struct Clock {
  using time_point = std::chrono::steady_clock::time_point;
  using duration = std::chrono::steady_clock::duration;

  static time_point now();
};

using Milliseconds = std::chrono::milliseconds;

// The longest that any wait goes without looking at its stop token.
inline constexpr Milliseconds wait_slice{100};

// Since 1970, by this machine's clock.
std::int64_t wall_time_ns();
inline std::int64_t wall_time_ms() {
  return wall_time_ns() / 1'000'000;
}

// Throws Interrupted if a stop was requested.
void check_stop(const std::stop_token& stop);

// Returns false, early, if a stop is requested.
bool sleep_for(Milliseconds duration, const std::stop_token& stop);

}  // namespace tailrace
