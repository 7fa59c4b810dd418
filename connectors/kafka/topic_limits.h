#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "connector/sink.h"
#include "kafka/admin.h"
#include "kafka/producer.h"

namespace tailrace::kafka {

// The sizes, times and partitions that each topic takes from one producer. The brokers judge a batch's size
// after compression; these limits hold before it, so that a row's fate does not depend on its neighbours. Any
// thread may call.
class TopicLimits {
 public:
  // `batch_bytes_wanted` tells the next producer if this one's batches are too large for a topic.
  TopicLimits(const Producer& producer, std::atomic<std::size_t>& batch_bytes_wanted);

  // Asks the brokers. Throws Outage if a topic needs that next producer.
  void learn(Admin& admin, const std::vector<std::string>& topics);

  std::optional<RecordLimit> known(const std::string& topic, Clock::duration age_max) const;

 private:
  struct Entry {
    RecordLimit limit;
    Clock::time_point learnt_at;
  };

  const std::size_t producer_bytes_;
  const std::size_t batch_bytes_;
  std::atomic<std::size_t>& batch_bytes_wanted_;
  mutable std::mutex mutex_;
  std::map<std::string, Entry> entries_;
};

}  // namespace tailrace::kafka
