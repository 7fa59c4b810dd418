#pragma once

#include <algorithm>
#include <atomic>
#include <exception>
#include "config/tuning.h"
#include "connector/sink.h"
#include "metrics/monitor.h"
#include "pipeline/commit/commit_pace.h"
#include "pipeline/commit/delivery_queue.h"
#include "routing/outbox_ledger.h"
#include "routing/topic_keys.h"
#include "state/published_tables.h"

namespace tailrace {

// Stamps the state with the time, and commits it.
void commit_state(Sink& sink, State& state);

// The thread that writes deliveries to the sink, and decides when to commit. While it runs it owns the state:
// others send it updates, and read the tables that it publishes after each commit. Any thread may call.
class Committer {
 public:
  // `state` is what the sink has committed, and what `tables` shows. A stop is requested of `on_failure` if
  // the sink fails.
  Committer(Sink& sink, State state, PublishedTables& tables, TopicKeys& keys, OutboxLedger& outboxes,
            const Tuning& tuning, Monitor& monitor, std::stop_source on_failure);
  ~Committer() { close(); }

  // Returns the number of deliveries up to and including this one.
  std::uint64_t submit(Delivery delivery);
  // A delivery is never divided, so none may have more records than this.
  std::size_t delivery_records_max() const { return limit_.records; }
  // Deliveries that follow each other closely should have about this many, so that commits can be filled.
  std::size_t batch_records() const { return std::max<std::size_t>(limit_.records / 8, 1); }
  bool wait_for_room(Milliseconds wait) { return queue_.wait_for_room(wait); }

  // Whether the first `count` deliveries, or all that were submitted, are committed, after at most `wait`.
  bool wait_until_committed(Milliseconds wait, std::optional<std::uint64_t> count = std::nullopt);
  // The same with no limit of time. Throws Interrupted.
  void await_committed(const std::stop_token& stop, std::optional<std::uint64_t> count = std::nullopt);

  std::uint64_t commit_count() const { return commit_count_.load(std::memory_order_acquire); }
  std::optional<Position> committed_position() const;

  // No submit follows. The thread commits what is whole, and ends.
  void close() { queue_.close(); }
  bool wait_until_ended(Milliseconds wait);

  // What the sink threw, if anything.
  std::exception_ptr failure() const;

 private:
  // A commit that the sink has not confirmed yet, and what is to be published when it does.
  struct SentCommit {
    std::uint64_t taken = 0;
    Checkpoint checkpoint;
    CommitStats stats;
    std::optional<TableStates> tables;  // If they have changed.
  };

  void run();
  void take(Delivery& delivery);
  void make_room_for(const Delivery& delivery);
  bool fits(const Load& load) const { return load.records <= limit_.records && load.bytes <= limit_.bytes; }
  void apply(StateUpdate& update);
  bool commit_is_due() const;
  void commit();
  void commit_and_go_on();
  void begin_commit();
  void forget_uncommitted();
  void await_sent_commit();
  void end_commit(std::uint64_t taken, const Checkpoint& checkpoint, const CommitStats& stats);

  Sink& sink_;
  PublishedTables& tables_;
  TopicKeys& keys_;
  OutboxLedger& outboxes_;
  const Tuning tuning_;
  const CommitLimit limit_;
  Monitor& monitor_;
  std::stop_source on_failure_;
  DeliveryQueue queue_;
  std::atomic<std::uint64_t> commit_count_{0};

  // Only the committer's thread uses these.
  State state_;
  CommitStats stats_;
  CommitPace pace_{tuning_.commit_interval};
  Load uncommitted_;
  bool has_split_ = false;  // A transaction was too large for one commit.
  Clock::time_point busy_at_ = Clock::now();
  std::uint64_t taken_ = 0;
  std::uint64_t published_revision_;
  std::optional<Clock::time_point> uncommitted_since_;
  bool whole_ = true;
  bool urgent_ = false;
  std::optional<SentCommit> sent_;

  mutable Mutex mutex_;
  ConditionVariable progressed_;
  std::uint64_t committed_ GUARDED_BY(mutex_) = 0;
  std::optional<Position> committed_position_ GUARDED_BY(mutex_);
  std::exception_ptr failure_ GUARDED_BY(mutex_);
  bool ended_ GUARDED_BY(mutex_) = false;

  Thread thread_;
};

}  // namespace tailrace
