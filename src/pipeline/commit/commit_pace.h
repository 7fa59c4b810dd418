#pragma once

#include <algorithm>
#include <optional>

#include "base/clock.h"

namespace tailrace {

// How long a backlog's records stay uncommitted. No record is written during a commit, so where commits are
// slow, as with a distant broker, they are made less often.
class CommitPace {
 public:
  explicit CommitPace(Clock::duration usual_interval) : usual_interval_(usual_interval) {}

  // Only the quickest counts: the others also waited for their records, or for a passing trouble.
  void note_commit(Clock::duration time) { quickest_ = std::min(time, quickest_.value_or(time)); }

  Clock::duration interval() const {
    return std::clamp(10 * quickest_.value_or(Clock::duration::zero()), usual_interval_, 5 * usual_interval_);
  }

 private:
  Clock::duration usual_interval_;
  std::optional<Clock::duration> quickest_;
};

}  // namespace tailrace
