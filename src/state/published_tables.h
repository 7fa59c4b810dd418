#pragma once

#include <memory>
#include "base/thread.h"
#include "state/state.h"

namespace tailrace {

// The tables as they were last committed, as an immutable copy. Their owner publishes it, and any thread may
// read it.
class PublishedTables {
 public:
  using Copy = std::shared_ptr<const TableStates>;

  explicit PublishedTables(const TableStates& tables = {}) : copy_(std::make_shared<TableStates>(tables)) {}

  Copy get() const {
    const Lock lock(mutex_);
    return copy_;
  }

  // Returns once `seen` is outdated, or a stop is requested.
  void await_change(const Copy& seen, const std::stop_token& stop) const {
    const Lock lock(mutex_);
    changed_.wait(mutex_, [&]() REQUIRES(mutex_) { return copy_ != seen; }, stop);
  }

  void publish(const TableStates& tables) {
    Copy copy = std::make_shared<TableStates>(tables);
    const Lock lock(mutex_);
    copy_.swap(copy);
    changed_.notify_all();
  }

 private:
  mutable Mutex mutex_;
  mutable ConditionVariable changed_;
  Copy copy_ GUARDED_BY(mutex_);
};

}  // namespace tailrace
