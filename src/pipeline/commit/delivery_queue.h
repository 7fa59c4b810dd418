#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <optional>

#include "base/clock.h"
#include "model/batch.h"
#include "state/state.h"

namespace tailrace {

// Records on their way to the sink, with the step of the state that accounts for them.
struct Delivery {
  Batch batch;
  std::function<void(State&)> advance;
  bool whole = true;  // It does not end inside a source transaction.
  // A commit should not wait for more. On a delivery that is not whole, this splits the transaction.
  bool urgent = false;
  std::vector<const Topic*> topics;  // To be made ready first, though no record may be for them.
  std::vector<std::int64_t> transaction_times_us;  // When those that it completes were committed.
};

// Bounded in bytes. A push always succeeds and the producer waits afterwards, so an interrupted wait loses
// nothing, and an oversized delivery gets through. Any thread may call.
class DeliveryQueue {
 public:
  explicit DeliveryQueue(std::size_t bytes_max) : bytes_max_(bytes_max) {}

  std::size_t bytes() const;

  // Returns its place in the order in which deliveries are popped, counted from 1.
  std::uint64_t push(Delivery delivery);
  std::uint64_t pushed_count() const;
  // False if the queue is still full after `wait`.
  bool wait_for_room(Milliseconds wait);

  // Nothing, if the queue is closed and empty or stays empty for `wait`.
  std::optional<Delivery> pop(Milliseconds wait);
  bool holds_whole() const;

  // No push follows. Drops the deliveries after the last whole one, whose transaction will never end.
  void close();
  bool is_spent() const;

 private:
  const std::size_t bytes_max_;
  mutable std::mutex mutex_;
  std::condition_variable filled_;
  std::condition_variable drained_;
  std::deque<Delivery> deliveries_;
  std::size_t bytes_ = 0;
  std::size_t whole_count_ = 0;
  std::uint64_t pushed_count_ = 0;
  bool closed_ = false;
};

}  // namespace tailrace
