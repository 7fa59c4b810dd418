#include "pipeline/takeover.h"

#include <algorithm>

namespace tailrace {
namespace {

// Whether the key's last record has a value; nothing if it has none lately.
std::optional<bool> ends_with_value(TopicStore& topics, const std::string& topic, std::string_view key) {
  // Only aborted records can follow it, and a transaction of Connect's has fewer.
  constexpr std::int64_t offsets_searched = 200'000;
  const Offsets ends = topics.settled_ends(topic);
  std::optional<bool> has_value;
  if (ends.empty()) return has_value;
  const int partition = topics.partition_of(key, ends.size());
  topics.read(topic, partition, ends[partition] - offsets_searched, ends[partition],
              [&](const PastRecord& record) {
                if (record.key == key) has_value = record.value.has_value();
                return true;
              });
  return has_value;
}

}  // namespace

void complete_last_change(Batch last, TopicStore& topics, Batch& batch) {
  std::erase_if(last.records,
                [](const Record& record) { return !record.topic->has_rows || record.key.is_null(); });
  if (last.records.size() < 2) return;
  const auto last_state = [&](const Record& record) {
    return ends_with_value(topics, record.topic->name, *last.view(record.key));
  };
  // The first is the delete, which was sent. If the topic does not show it, it shows nothing of the others.
  const std::optional<bool> old_key_has_value = last_state(last.records.front());
  if (!old_key_has_value) return;
  last.records.erase(last.records.begin());
  const bool lacks_tombstone = *old_key_has_value && last.records.front().value.is_null();
  if (!lacks_tombstone) {
    std::erase_if(last.records,
                  [&](const Record& record) { return record.value.is_null() || last_state(record) == true; });
  }
  batch.append(last, {});
}

}  // namespace tailrace
