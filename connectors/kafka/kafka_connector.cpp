#include "kafka/kafka_connector.h"

#include <fmt/core.h>

#include "base/error.h"
#include "kafka/heartbeat.h"
#include "kafka/kafka_sink.h"
#include "kafka/kafka_topics.h"
#include "kafka/state_topic.h"

namespace tailrace::kafka {
namespace {

class KafkaConnector final : public SinkConnector {
 public:
  explicit KafkaConnector(const Settings& settings) : settings_(settings.sink), layout_(settings) {}

  bool keeps_state() const override { return true; }

  std::unique_ptr<TopicStore> open_topics(const std::stop_token& stop) override {
    return open_topic_store(settings_, layout_.control_topic(), stop);
  }

  std::unique_ptr<Sink> open(std::stop_token stop) override { return open_sink(settings_, layout_, stop); }

  std::unique_ptr<Presence> announce(const std::string& instance) override {
    return start_heartbeat(settings_, layout_.control_topic(), instance);
  }

  std::optional<State> read_state(const std::stop_token& stop) override {
    if (!Admin(settings_, stop).exists(layout_.state_topic())) return std::nullopt;
    TopicReader reader(settings_, stop);
    return peek_state(reader, layout_.state_topic());
  }

  // Watches for a new beat, so that the machines' clocks do not matter.
  bool is_live(const std::stop_token& stop) override {
    const std::optional<State> state = read_state(stop);
    if (!state || !Admin(settings_, stop).exists(layout_.control_topic())) return false;
    TopicReader reader(settings_, stop);
    const std::optional<Heartbeat> first = last_heartbeat(reader, layout_.control_topic());
    std::optional<Heartbeat> last = first;
    for (const auto deadline = Clock::now() + heartbeat_silence_max; Clock::now() < deadline;) {
      if (last && last->stopped && last->instance == state->checkpoint.instance) return false;
      if (last && last != first && !last->stopped) return true;
      sleep_for(wait_slice * 2, stop);
      last = last_heartbeat(reader, layout_.control_topic());
    }
    return false;
  }

  bool seems_live(const std::stop_token& stop) override {
    if (!Admin(settings_, stop).exists(layout_.control_topic())) return false;
    TopicReader reader(settings_, stop);
    const std::optional<Heartbeat> last = last_heartbeat(reader, layout_.control_topic());
    return last && !last->stopped && Milliseconds(wall_time_ms() - last->time_ms) < heartbeat_silence_max;
  }

  Findings check(std::span<const Topic* const> topics, const std::stop_token& stop) override {
    std::vector<TopicSpec> wanted = layout_.own_topics();
    for (TopicSpec& topic : layout_.data_topics(topics)) wanted.push_back(std::move(topic));
    Admin admin(settings_, stop);
    TopicLayout::Survey survey = layout_.survey(admin, wanted);
    survey.findings.insert(survey.findings.begin(),
                           Finding::ok(fmt::format("Kafka answers at {}; {} topic(s) to create",
                                                   settings_.brokers, survey.to_create.size())));
    try {
      admin.validate(survey.to_create);
    } catch (const Error& error) {
      survey.findings.push_back(Finding::problem(error.what(), error.fix()));
    }
    return survey.findings;
  }

  void drop_state(const std::stop_token& stop) override {
    Admin(settings_, stop).remove({layout_.state_topic(), layout_.control_topic()});
  }

 private:
  const SinkSettings& settings_;
  TopicLayout layout_;
};

}  // namespace

std::unique_ptr<SinkConnector> make_connector(const Settings& settings) {
  return std::make_unique<KafkaConnector>(settings);
}

}  // namespace tailrace::kafka
