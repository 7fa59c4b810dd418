#include "pipeline/stream/takeover.h"

#include <algorithm>
#include "format/layouts/headers.h"

namespace tailrace {
namespace {

struct KeyEnd {
  bool has_value = false;
  bool is_live = false;
};

// What the key's last record is. Nothing if it has none near the end of its partition.
std::optional<KeyEnd> end_of_key(TopicStore& topics, const Router& router, const std::string& topic,
                                 std::string_view key, format::TableInspector& inspector) {
  // Only aborted records can follow the one that is looked for, and a transaction of Connect's has fewer than
  // this.
  constexpr std::int64_t offsets_searched = 200'000;
  const Offsets ends = topics.settled_ends(topic);
  std::optional<KeyEnd> end;
  if (ends.empty()) return end;
  const int partition = topics.partition_of(key, router.partitions_in_use(topic, ends));
  topics.read(topic, partition, ends[partition] - offsets_searched, ends[partition],
              [&](const PastRecord& record) {
                if (record.key == key) end = {record.value.has_value(), inspector.has_row(record)};
                return true;
              });
  return end;
}

}  // namespace

void Takeover::complete_last_change(Batch& batch) {
  Batch last = std::exchange(last_, {});
  std::vector<Record> records = std::exchange(last.records, {});
  std::erase_if(records,
                [](const Record& record) { return !record.topic->has_rows || record.key.is_null(); });
  if (records.empty() || !context_.sink.has_topics()) return;
  const auto topics = context_.sink.open_topics(context_.stop.get_token());
  const auto inspector = context_.router.inspector_for(table_);
  const auto end_of = [&](const Record& record) {
    return end_of_key(*topics, context_.router, record.topic->name, *last.view(record.key), *inspector);
  };
  const Record& create = records.back();
  const bool changes_key =
      create.kind == RecordKind::insert &&
      std::ranges::count(std::span(last.headers).subspan(create.first_header, create.header_count),
                         format::old_key_header, &Header::name) > 0;

  if (records.size() > 1) {
    // The first record is the delete, which Debezium did send. If the topic no longer shows even that,
    // nothing can be said of the others.
    const std::optional<KeyEnd> old_key = end_of(records.front());
    if (!old_key) return;
    if (old_key->has_value && records[1].value.is_null()) last.records.push_back(records[1]);
  }
  if (changes_key && (!last.records.empty() || !end_of(create).value_or(KeyEnd()).is_live))
    last.records.push_back(create);
  batch.append(last, {});
}

}  // namespace tailrace
