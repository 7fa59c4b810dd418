#include "kafka/kafka_connector.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "kafka/access_check.h"
#include "kafka/heartbeat.h"
#include "kafka/kafka_sink.h"
#include "kafka/kafka_topics.h"
#include "kafka/state_topic.h"

namespace tailrace::kafka {
namespace {

class KafkaConnector final : public SinkConnector {
 public:
  explicit KafkaConnector(const Settings& settings)
      : settings_(settings.sink), login_(settings.sink), layout_(settings) {}

  bool keeps_state() const override { return true; }

  bool has_topics() const override { return true; }

  std::unique_ptr<TopicStore> open_topics(const std::stop_token& stop) override {
    return open_topic_store(settings_, layout_.control_topic(), stop);
  }

  std::unique_ptr<Sink> open(std::stop_token stop) override {
    return open_sink(settings_, layout_, batch_bytes_wanted_, stop);
  }

  std::unique_ptr<Presence> announce(const std::string& instance, const std::stop_token& stop) override {
    return start_heartbeat(settings_, layout_.control_topic(), instance, stop);
  }

  std::optional<State> read_state(const std::stop_token& stop) override {
    if (!Admin(settings_, stop).exists(layout_.state_topic())) return std::nullopt;
    TopicReader reader(settings_, stop);
    return peek_state(reader, layout_.state_topic());
  }

  bool is_live(const std::stop_token& stop) override {
    return listen(Purpose::ask, [] {}, stop);
  }

  void await_vacancy(const std::function<void()>& on_wait, const std::stop_token& stop) override {
    listen(Purpose::take_over, on_wait, stop);
  }

  bool seems_live(const std::stop_token& stop) override {
    if (!Admin(settings_, stop).exists(layout_.control_topic())) return false;
    const std::optional<Heartbeat> last = HeartbeatListener(settings_, layout_.control_topic(), stop).last();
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
    std::ranges::move(check_access(settings_, wanted, stop), std::back_inserter(survey.findings));
    return survey.findings;
  }

  void drop_state(const std::stop_token& stop) override {
    Admin(settings_, stop).remove({layout_.state_topic(), layout_.control_topic()});
  }

 private:
  enum class Purpose : std::uint8_t { ask, take_over };

  // Returns false once the pipeline's owner has said that it stopped, or nobody has been heard for long; to
  // one who only asks, true at the first beat. Only new beats count, so clocks do not matter.
  bool listen(Purpose purpose, const std::function<void()>& on_beat, const std::stop_token& stop) {
    const auto owner = [&]() -> std::optional<std::string> {
      const std::optional<State> state = read_state(stop);
      return state ? std::optional(state->checkpoint.instance) : std::nullopt;
    };
    if (!Admin(settings_, stop).exists(layout_.control_topic()) || !owner()) return false;
    HeartbeatListener listener(settings_, layout_.control_topic(), stop);
    const auto owner_has_stopped = [&] {
      return listener.last() && listener.last()->stopped && listener.last()->instance == owner();
    };
    if (owner_has_stopped()) return false;
    const bool asks = purpose == Purpose::ask;
    for (bool probed = false; listener.silence() < (asks ? heartbeat_silence_max : takeover_silence);) {
      check_stop(stop);
      // The silence may be the topic's, as while one of its replicas is away.
      if (!asks && !probed && listener.silence() >= takeover_silence - heartbeat_silence_max) {
        probe_topic(settings_, layout_.control_topic(), stop);
        probed = true;
      }
      if (!listener.listen()) continue;
      probed = false;
      if (owner_has_stopped()) return false;
      if (listener.last()->stopped) continue;
      if (asks) return true;
      on_beat();
    }
    return false;
  }

  const SinkSettings& settings_;
  Login login_;  // Keeps the token from one client to the next.
  TopicLayout layout_;
  std::atomic<std::size_t> batch_bytes_wanted_{0};
};

}  // namespace

std::unique_ptr<SinkConnector> make_connector(const Settings& settings) {
  return std::make_unique<KafkaConnector>(settings);
}

}  // namespace tailrace::kafka
