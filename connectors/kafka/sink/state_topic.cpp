#include "kafka/sink/state_topic.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/hash.h"
#include "state/state_documents.h"

namespace tailrace::kafka {
namespace {

const std::string barrier_key = "barrier";

}  // namespace

std::optional<State> peek_state(TopicReader& reader, const std::string& topic) {
  Properties latest = reader.read_latest(topic, holds_whole_state);
  // Compaction may just have removed a record in favour of one past the end that was read.
  if (!holds_whole_state(latest)) latest = reader.read_latest(topic, holds_whole_state);
  return decode_state(latest, "topic " + topic);
}

std::optional<State> settle_state(Producer& producer, TopicReader& reader, const std::string& topic,
                                  const std::stop_token& stop) {
  // A reader that sees this record sees every commit before it, even if it first asked a broker that no
  // longer leads the partition.
  const std::string barrier = '"' + random_id() + '"';
  producer.send(topic, barrier_key, barrier);
  producer.commit();

  const auto deadline = Clock::now() + std::chrono::seconds(20);
  do {
    Properties latest = reader.read_latest(topic, holds_whole_state);
    if (latest[barrier_key] == barrier) return decode_state(latest, "topic " + topic);
    sleep_for(Milliseconds(2), stop);
  } while (Clock::now() < deadline);
  throw Outage(fmt::format("Kafka: the end of topic {} does not settle", topic),
               "see that no other producer holds a transaction open on it");
}

}  // namespace tailrace::kafka
