#pragma once

#include "pipeline/commit/attempt_context.h"

namespace tailrace {

// Takes the requests that have waited since the last attempt, if they can decide what a snapshot reads.
// Returns true if there were any. The attempt must then end, since its source has planned for other tables.
bool take_requests_before_snapshot(AttemptContext& context, const Checkpoint& checkpoint);

// Takes requests while a snapshot is read, when no scheduler runs. It has a thread of its own, since the one
// that watches the snapshot's locks must not wait for the sink.
//
// A request that pauses or cancels a table of the snapshot stops the attempt, which frees that table. The
// next attempt reads the others on.
class SnapshotRequests {
 public:
  // `requests_read` follows what has been submitted, and may be read again after finish().
  SnapshotRequests(AttemptContext& context, std::int64_t& requests_read);

  // Ends the thread. If it has stopped the attempt, returns the update that is to follow the last rows.
  std::optional<StateUpdate> finish();

 private:
  void run(const std::stop_token& stop);
  void take(TopicStore& topics, const std::stop_token& stop);

  AttemptContext& context_;
  std::int64_t& requests_read_;
  std::optional<StateUpdate> interruption_;
  Thread thread_;
};

}  // namespace tailrace
