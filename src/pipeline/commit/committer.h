#pragma once

#include <atomic>
#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <optional>
#include <stop_token>
#include <thread>

#include "config/tuning.h"
#include "connector/sink.h"
#include "metrics/monitor.h"
#include "pipeline/commit/delivery_queue.h"

namespace tailrace {

// Stamps the state with the time, and commits it.
void commit_state(Sink& sink, State& state);

// The thread that writes deliveries to the sink, and decides when to commit. Any thread may call.
class Committer {
 public:
  // `state` is what the sink has committed. `on_failure` is stopped if the sink fails.
  // The committer's thread calls `before_commit` just before each commit of the state.
  Committer(
      Sink& sink, State state, const Tuning& tuning, Monitor& monitor, std::stop_source on_failure,
      std::function<void(State&)> before_commit = [](State&) {});
  ~Committer();

  // Returns the number of deliveries up to and including this one.
  std::uint64_t submit(Delivery delivery);
  bool wait_for_room(Milliseconds wait) { return queue_.wait_for_room(wait); }

  // Whether the first `count` deliveries, or all that were submitted, are committed, after at most `wait`.
  bool wait_until_committed(Milliseconds wait, std::optional<std::uint64_t> count = std::nullopt);

  std::uint64_t commit_count() const { return commit_count_.load(std::memory_order_acquire); }
  std::optional<Position> committed_position() const;
  std::shared_ptr<const TableStates> committed_tables() const;

  // No submit follows: commit what is whole, and end.
  void close() { queue_.close(); }
  bool wait_until_ended(Milliseconds wait);

  // What the sink threw, if anything.
  std::exception_ptr failure() const;

 private:
  void run();
  void take(Delivery& delivery);
  bool commit_is_due() const;
  void commit();

  Sink& sink_;
  const Tuning tuning_;
  Monitor& monitor_;
  std::stop_source on_failure_;
  const std::function<void(State&)> before_commit_;
  DeliveryQueue queue_;
  std::atomic<std::uint64_t> commit_count_{0};

  // The thread's own.
  State state_;
  CommitStats stats_;
  Clock::time_point busy_at_ = Clock::now();
  std::uint64_t taken_ = 0;
  std::uint64_t shared_revision_;
  std::optional<Clock::time_point> uncommitted_since_;
  bool whole_ = true;
  bool urgent_ = false;

  mutable std::mutex mutex_;
  std::condition_variable progressed_;
  std::uint64_t committed_ = 0;
  std::optional<Position> committed_position_;
  std::shared_ptr<const TableStates> committed_tables_;
  std::exception_ptr failure_;
  bool ended_ = false;

  std::jthread thread_;
};

}  // namespace tailrace
