#include "pipeline/truncate_sweep.h"

#include "pipeline/compare/record_list.h"

namespace tailrace {

std::uint64_t sweep_topic(TopicStore& topics, const std::string& topic, const Change& truncate,
                          TableEncoder& encoder, Batch& batch, const std::function<void()>& after_each,
                          Pulse pulse) {
  const Offsets ends = topics.settled_ends(topic);
  RecordList live = find_live_records(topics, topic, ends, pulse);
  const auto remove = [&](const PastRecord& record) {
    encoder.encode_removal(truncate, record, batch);
    after_each();
  };
  read_records(topics, topic, ends, [&] { return live.next(); }, remove, pulse);
  return live.size();
}

}  // namespace tailrace
