#include "connector/partition_pins.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace tailrace {
namespace {

bool holds_committed_records(TopicStore& topics, const std::string& topic) {
  const auto holds_any_before = [&](const Offsets& ends) {
    bool found = false;
    for (int partition = 0; partition < std::ssize(ends) && !found; ++partition) {
      topics.read(topic, partition, 0, ends[partition], [&](const PastRecord&) {
        found = true;
        return false;
      });
    }
    return found;
  };
  // Another writer's open transaction can hide committed records, but is waited for only if it has to be.
  return holds_any_before(topics.readable_ends(topic)) || holds_any_before(topics.settled_ends(topic));
}

}  // namespace

void PartitionPins::load(const KeyPins& stored) {
  const Lock lock(mutex_);
  counts_ = stored.partitions;
}

int PartitionPins::count_for(const std::string& topic, int partitions) const {
  const Lock lock(mutex_);
  const auto pinned = counts_.find(topic);
  return pinned == counts_.end() ? partitions : std::min(pinned->second, partitions);
}

int PartitionPins::pin(const std::string& topic, int partitions, const OpenTopics& open_topics) {
  int count = count_for(topic, partitions);
  if (!settled_.insert(topic).second) return count;
  if (count < partitions && !holds_committed_records(*open_topics(), topic)) count = partitions;
  if (count < partitions) heed({unused_partitions(topic, count, partitions)});
  const Lock lock(mutex_);
  if (std::exchange(counts_[topic], count) != count) has_changed_ = true;
  return count;
}

void PartitionPins::store(State& state) {
  if (!std::exchange(has_changed_, false)) return;
  const Lock lock(mutex_);
  state.edit_key_pins().partitions = counts_;
}

Finding unused_partitions(const std::string& topic, int pinned, int partitions) {
  return Finding::warning(
      fmt::format(
          "topic {} has grown to {} partitions, and its rows stay in the first {}, so that no key moves",
          topic, partitions, pinned),
      "to use them all, stop the pipeline, delete the topic, make it again, and start: it is then refilled");
}

}  // namespace tailrace
