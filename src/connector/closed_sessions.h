#pragma once

#include <cstddef>
#include <deque>
#include <mutex>
#include <vector>

#include "base/log.h"

namespace tailrace {

// The database sessions whose connections this process has closed. Behind a dead link the server does not
// learn of that, and they keep their locks, snapshots and slots. Any thread may call.
template <typename Id>
class ClosedSessions {
 public:
  void add(Id id) {
    constexpr std::size_t kept_max = 1024;
    const std::scoped_lock lock(mutex_);
    ids_.push_back(std::move(id));
    if (ids_.size() > kept_max) ids_.pop_front();
  }

  // `end` ends those that the server still has, and returns their number. If it throws, all stay listed.
  template <typename End>
  void end_with(End end) {
    std::unique_lock lock(mutex_);
    const std::vector<Id> ids(ids_.begin(), ids_.end());
    lock.unlock();
    if (ids.empty()) return;
    if (const std::size_t ended = end(ids); ended > 0)
      log::info("ended {} session(s) that lost connections had left on the server", ended);
    lock.lock();
    for (const Id& id : ids) std::erase(ids_, id);
  }

 private:
  std::mutex mutex_;
  std::deque<Id> ids_;
};

}  // namespace tailrace
