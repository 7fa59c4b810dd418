#pragma once

#include <functional>

namespace tailrace {

// Calls an action at every 1,024th tick, so that a long loop can look for a stop or keep a connection alive.
// The action may throw.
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
