#pragma once

#include <chrono>
#include <cstdint>

#include "base/clock.h"
#include "base/thread.h"

namespace tailrace::kafka {

// Follows a producer's requests, as librdkafka's interceptors report them, to learn what the library does not
// tell. Any thread may call.
class ProducerTraffic {
 public:
  // From Kafka's protocol.
  static constexpr std::int16_t produce = 0;
  static constexpr std::int16_t add_partitions = 24;
  static constexpr std::int16_t end_transaction = 26;

  void note_request(std::int16_t api_key, Clock::time_point now);
  // Also for a request that failed, whether it was sent or not.
  void note_response(std::int16_t api_key, Clock::time_point now);

  // How many EndTxn requests were sent, retries included.
  int end_transaction_requests() const;

  // When a request that records wait for was last under way: `now`, if one still is.
  Clock::time_point busy_at(Clock::time_point now) const;

  // How long after a commit the next transaction should begin. A coordinator answers a commit before it has
  // closed the transaction, and refuses to open another until it has. librdkafka then waits for 20 ms, which
  // no setting changes. So the pause grows with each refusal, and shrinks slowly while there is none.
  std::chrono::microseconds pause() const;

 private:
  mutable Mutex mutex_;
  int end_transaction_requests_ GUARDED_BY(mutex_) = 0;
  int produce_requests_open_ GUARDED_BY(mutex_) = 0;
  bool is_adding_ GUARDED_BY(mutex_) = false;     // There is at most one such request at a time.
  bool has_added_ GUARDED_BY(mutex_) = false;     // In this transaction. It may have been refused.
  bool has_produced_ GUARDED_BY(mutex_) = false;  // In this transaction.
  Clock::time_point answered_at_ GUARDED_BY(mutex_);
  std::chrono::microseconds pause_ GUARDED_BY(mutex_){4000};
};

}  // namespace tailrace::kafka
