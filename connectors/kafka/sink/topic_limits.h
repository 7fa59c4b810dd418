#pragma once

#include <atomic>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/thread.h"
#include "connector/sink.h"
#include "kafka/client/admin.h"
#include "kafka/sink/producer.h"

namespace tailrace::kafka {

// The sizes, times and partitions that each topic takes from one producer. The brokers measure a batch after
// compression. These limits apply before it, so whether a row fits does not depend on the rows around it. Any
// thread may call.
class TopicLimits {
 public:
  // If the producer's batches are too large for a topic, `batch_bytes_wanted` is set to the size that the
  // next producer must use.
  TopicLimits(const Producer& producer, std::atomic<std::size_t>& batch_bytes_wanted);

  // Reads the limits from the brokers. Throws Outage if a topic needs a producer with smaller batches.
  void refresh(Admin& admin, const std::vector<std::string>& topics);

  std::optional<RecordLimit> cached(const std::string& topic, Clock::duration age_max) const;

 private:
  struct Entry {
    RecordLimit limit;
    Clock::time_point read_at;
  };

  const std::size_t producer_bytes_;
  const std::size_t batch_bytes_;
  std::atomic<std::size_t>& batch_bytes_wanted_;
  mutable Mutex mutex_;
  std::map<std::string, Entry> entries_ GUARDED_BY(mutex_);
};

}  // namespace tailrace::kafka
