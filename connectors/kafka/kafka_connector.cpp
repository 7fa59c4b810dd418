#include "kafka/kafka_connector.h"

#include "connector/liveness.h"
#include "kafka/sink/kafka_sink.h"
#include "kafka/sink/state_topic.h"
#include "kafka/topics/heartbeat_topic.h"
#include "kafka/topics/kafka_feed.h"
#include "kafka/topics/kafka_topic_store.h"
#include "kafka/topics/preflight.h"

namespace tailrace::kafka {
namespace {

class KafkaConnector final : public SinkConnector {
 public:
  explicit KafkaConnector(const Settings& settings)
      : settings_(settings.sink),
        login_(settings.sink),
        layout_(settings),
        heartbeats_(settings_, layout_, *this) {}

  bool keeps_state() const override { return true; }

  bool has_topics() const override { return true; }

  std::unique_ptr<TopicStore> open_topics(const std::stop_token& stop) override {
    return open_topic_store(settings_, layout_, stop);
  }

  std::shared_ptr<RecordFeed> open_feed(const std::stop_token& stop) override {
    return kafka::open_feed(settings_, stop);
  }

  std::unique_ptr<Sink> open(std::stop_token stop) override {
    return open_sink(settings_, layout_, batch_bytes_wanted_, stop);
  }

  std::unique_ptr<Presence> announce(const std::string& instance, const std::stop_token& stop) override {
    return liveness::announce(heartbeats_, instance, stop);
  }

  std::optional<State> read_state(const std::stop_token& stop) override {
    if (!Admin(settings_, stop).exists(layout_.state_topic())) return std::nullopt;
    TopicReader reader(settings_, stop);
    return peek_state(reader, layout_.state_topic());
  }

  bool is_live(const std::stop_token& stop) override { return liveness::is_live(heartbeats_, stop); }

  bool seems_live(const std::stop_token& stop) override { return liveness::seems_live(heartbeats_, stop); }

  void await_vacancy(const std::function<void()>& on_wait, const std::stop_token& stop) override {
    liveness::await_vacancy(heartbeats_, on_wait, stop);
  }

  Findings check(std::span<const Topic* const> topics, const std::stop_token& stop) override {
    return preflight(settings_, layout_, topics, read_state(stop).value_or(State()).key_pins(), stop);
  }

  void drop_state(const std::stop_token& stop) override {
    Admin(settings_, stop).remove({layout_.state_topic(), layout_.control_topic()});
  }

 private:
  const SinkSettings& settings_;
  Login login_;  // Holds the token keeper, so that a token lasts from one client to the next.
  TopicLayout layout_;
  HeartbeatTopic heartbeats_;
  std::atomic<std::size_t> batch_bytes_wanted_{0};  // Passed from one attempt to the next: see TopicLimits.
};

}  // namespace

std::unique_ptr<SinkConnector> make_connector(const Settings& settings) {
  return std::make_unique<KafkaConnector>(settings);
}

}  // namespace tailrace::kafka
