#include "kafka/state_topic.h"

#include <fmt/core.h>

#include <random>

#include "base/error.h"
#include "state/state_codec.h"

namespace tailrace::kafka {
namespace {

const std::string checkpoint_key = "checkpoint";
const std::string tables_key = "tables";
const std::string barrier_key = "barrier";

bool holds_state(const Properties& latest) {
  return latest.contains(checkpoint_key) && latest.contains(tables_key);
}

std::optional<State> state_from(const Properties& latest, const std::string& topic) {
  if (!latest.contains(checkpoint_key) && !latest.contains(tables_key)) return std::nullopt;
  if (!holds_state(latest)) {
    throw Failure(
        fmt::format("topic {} holds only a part of the stored state", topic),
        "records were deleted from it: remove it and the pipeline's slot to start again with a snapshot");
  }
  State state = decode_tables(latest.at(tables_key));
  state.checkpoint = decode_checkpoint(latest.at(checkpoint_key));
  return state;
}

}  // namespace

std::optional<State> peek_state(TopicReader& reader, const std::string& topic) {
  Properties latest = reader.read_latest(topic, holds_state);
  // Compaction may just have removed a record in favour of one past the end that was read.
  if (!holds_state(latest)) latest = reader.read_latest(topic, holds_state);
  return state_from(latest, topic);
}

std::optional<State> settle_state(Producer& producer, TopicReader& reader, const std::string& topic,
                                  const std::stop_token& stop) {
  // A reader that sees this record sees every commit before it, even if it first met a deposed leader.
  std::random_device random;
  const std::string barrier = fmt::format("\"{:08x}{:08x}\"", random(), random());
  producer.send(topic, barrier_key, barrier);
  producer.commit();

  const auto deadline = Clock::now() + std::chrono::seconds(20);
  do {
    Properties latest = reader.read_latest(topic, holds_state);
    if (latest[barrier_key] == barrier) return state_from(latest, topic);
    sleep_for(Milliseconds(2), stop);
  } while (Clock::now() < deadline);
  throw Outage(fmt::format("Kafka: the end of topic {} does not settle", topic),
               "see that no other producer holds a transaction open on it");
}

void StateWriter::write(Producer& producer, const State& state) {
  // Repeated now and then, so that a reader finds it near the end.
  constexpr int writes_between_tables_max = 1000;
  if (tables_revision_ != state.tables_revision() || ++writes_since_tables_ >= writes_between_tables_max) {
    producer.send(topic_, tables_key, encode_tables(state));
    tables_revision_ = state.tables_revision();
    writes_since_tables_ = 0;
  }
  producer.send(topic_, checkpoint_key, encode_checkpoint(state.checkpoint));
}

}  // namespace tailrace::kafka
