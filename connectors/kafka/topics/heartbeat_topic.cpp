#include "kafka/topics/heartbeat_topic.h"

#include <algorithm>

#include "kafka/client/topic_reader.h"
#include "kafka/client/topic_writer.h"
#include "kafka/topics/preflight.h"

namespace tailrace::kafka {
namespace {

// A record that is still unsent after this is dropped, so that an old heartbeat does not arrive late.
constexpr Milliseconds heartbeat_life = liveness::heartbeat_interval * 2;

class HeartbeatWriter final : public liveness::Channel::Writer {
 public:
  HeartbeatWriter(const SinkSettings& settings, const std::string& topic, const std::stop_token& stop)
      : writer_(settings, topic, {.record_life = heartbeat_life}, stop) {}

  void write(const std::string& heartbeat, Milliseconds timeout, const std::stop_token& stop) override {
    writer_.write(heartbeat_key, heartbeat, stop, timeout);
  }

 private:
  TopicWriter writer_;
};

class HeartbeatReader final : public liveness::Channel::Reader {
 public:
  HeartbeatReader(const SinkSettings& settings, std::string topic, const std::stop_token& stop)
      : topic_(std::move(topic)), reader_(settings, stop) {}

  bool topic_exists() { return reader_.partition_count(topic_) > 0; }

  std::optional<std::string> read_newest() override {
    TopicReader::Bounds bounds = reader_.bounds(topic_, 0);
    std::optional<std::string> newest;
    if (read_up_to_) {
      // An end before the last one means that the topic was deleted and made again.
      if (*read_up_to_ <= bounds.end) bounds.first = std::max(bounds.first, *read_up_to_);
      reader_.read(topic_, 0, bounds, [&](const StoredRecord& record) {
        if (record.key == heartbeat_key && record.value) newest = *record.value;
        return true;
      });
    } else {
      const auto has_heartbeat = [](const Properties& latest) { return latest.contains(heartbeat_key); };
      const Properties latest = reader_.read_latest(topic_, has_heartbeat);
      if (has_heartbeat(latest)) newest = latest.at(heartbeat_key);
    }
    read_up_to_ = bounds.end;
    return newest;
  }

 private:
  std::string topic_;
  TopicReader reader_;
  std::optional<std::int64_t> read_up_to_;
};

}  // namespace

std::unique_ptr<HeartbeatTopic::Writer> HeartbeatTopic::open_writer(const std::stop_token& stop) {
  restore_control_topic(settings_, layout_, stop);
  return std::make_unique<HeartbeatWriter>(settings_, topic_, stop);
}

std::unique_ptr<HeartbeatTopic::Reader> HeartbeatTopic::open_reader(const std::stop_token& stop) {
  auto reader = std::make_unique<HeartbeatReader>(settings_, topic_, stop);
  if (!reader->topic_exists()) return nullptr;
  return reader;
}

void HeartbeatTopic::probe(const std::stop_token& stop) {
  restore_control_topic(settings_, layout_, stop);
  TopicWriter(settings_, topic_, {.record_life = heartbeat_life}, stop).write("probe", "null", stop);
}

std::optional<std::string> HeartbeatTopic::owner(const std::stop_token& stop) {
  const std::optional<State> state = connector_.read_state(stop);
  return state ? std::optional(state->checkpoint.instance) : std::nullopt;
}

}  // namespace tailrace::kafka
