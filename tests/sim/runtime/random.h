#pragma once

#include <chrono>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <random>

#include "base/clock.h"

namespace tailrace::sim {

// The seeded choices of a run. It avoids the standard distributions, whose results differ between libraries.
class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_(seed) {}

  std::uint64_t next() { return engine_(); }

  // Both ends are included.
  int between(int low, int high) { return low + static_cast<int>(next() % (high - low + 1)); }
  bool one_in(std::uint64_t times) { return next() % times == 0; }
  bool percent(int share) { return between(0, 99) < share; }

  Clock::duration up_to(Clock::duration most) { return Clock::duration(next() % (most.count() + 1)); }

  // Like up_to(), but a time of a hundredth of `most` is about as likely as one near it.
  Clock::duration skewed_up_to(Clock::duration most) { return up_to(most / (1 << between(0, 8))); }

  template <typename Value>
  Value one_of(std::initializer_list<Value> values) {
    return pick(values);
  }

  // `values` must not be empty.
  template <typename Range>
  const auto& pick(const Range& values) {
    return *std::next(std::begin(values), static_cast<std::ptrdiff_t>(next() % std::size(values)));
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace tailrace::sim
