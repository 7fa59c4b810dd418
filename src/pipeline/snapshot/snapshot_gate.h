#pragma once

#include <atomic>
#include <optional>
#include "pipeline/commit/attempt_context.h"

namespace tailrace {

// A snapshot may have to wait for the database's open transactions, and the stream pauses from the moment
// that it is asked for. So this waits for them first, while the stream goes on. For the stream's thread.
class SnapshotGate {
 public:
  // It stays shut for at least `rest`. The attempt must have been told to stop before this is destroyed.
  SnapshotGate(AttemptContext& context, Milliseconds rest) : context_(context), rest_(rest) {}

  // Whether the transactions that were open after the first call have ended. It does not wait.
  bool is_open();

 private:
  void await_transactions();

  AttemptContext& context_;
  const Milliseconds rest_;
  std::atomic<bool> is_open_{false};
  std::optional<Thread> thread_;
};

}  // namespace tailrace
