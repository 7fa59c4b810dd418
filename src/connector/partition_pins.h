#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>

#include "base/thread.h"
#include "connector/finding.h"
#include "connector/topic_store.h"
#include "state/state.h"

namespace tailrace {

// The number of partitions over which each topic's keys are spread. It stays as it is when a topic gains
// partitions, since a key that moved would leave its last record behind, and lose the order of its changes.
class PartitionPins {
 public:
  // Call it before other threads call anything.
  void load(const KeyPins& stored);

  // The count for a topic that has `partitions` now. Any thread may call.
  int count_for(const std::string& topic, int partitions) const;

  // The rest is for a sink's writing thread.

  // Settles the count for as long as this object lasts, and returns it. Call it before the first write to the
  // topic. A topic that holds no record, as one that was made again, takes the count that it has now.
  using OpenTopics = std::function<std::unique_ptr<TopicStore>()>;
  int pin(const std::string& topic, int partitions, const OpenTopics& open_topics);
  // Puts the counts into the state. They must be committed with, or before, the topics' first records.
  void store(State& state);

 private:
  mutable Mutex mutex_;
  std::map<std::string, int> counts_ GUARDED_BY(mutex_);
  std::set<std::string> settled_;
  bool has_changed_ = false;
};

// Says that a topic's rows use only the first `pinned` of its partitions.
Finding unused_partitions(const std::string& topic, int pinned, int partitions);

}  // namespace tailrace
