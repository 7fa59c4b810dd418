#include "pipeline/stream/truncate_sweep.h"

#include "verify/record_list.h"

namespace tailrace {

std::uint64_t sweep_topic(TopicStore& topics, Router& router, const Change& truncate, Batch& batch,
                          const std::function<void()>& after_each, PeriodicCallback periodic) {
  const std::string topic = router.topic_for(*truncate.table).name;
  const auto encoder = router.remover_for(*truncate.table);
  const Offsets ends = topics.settled_ends(topic);
  RecordList live =
      find_live_records(topics, topic, ends, *router.inspector_for(truncate.table, true), periodic);
  const auto remove = [&](const PastRecord& record) {
    encoder->encode_removal(truncate, record, batch);
    after_each();
  };
  read_records(topics, topic, ends, [&] { return live.next(); }, remove, periodic);
  return live.size();
}

}  // namespace tailrace
