#pragma once

#include <functional>

namespace tailrace {

// Lets a long loop attend, now and then, to what its thread would otherwise neglect. The action may throw.
class PeriodicCallback {
 public:
  explicit PeriodicCallback(std::function<void()> action) : action_(std::move(action)) {}

  void tick() {
    constexpr unsigned ticks_between_actions = 1024;
    if (++ticks_ % ticks_between_actions == 0) action_();
  }

 private:
  std::function<void()> action_;
  unsigned ticks_ = 0;
};

}  // namespace tailrace
