#include "kafka/heartbeat.h"

#include <nlohmann/json.hpp>
#include <thread>

#include "base/error.h"

namespace tailrace::kafka {
namespace {

const std::string heartbeat_key = "heartbeat";
constexpr int heartbeat_version = 1;

class HeartbeatThread final : public Presence {
 public:
  HeartbeatThread(const SinkSettings& settings, const std::string& topic, std::string instance)
      : client_(RD_KAFKA_PRODUCER, settings, {},
                {{"linger.ms", "0"}, {"message.timeout.ms", "4000"}, {"delivery.report.only.error", "true"}},
                {}),
        topic_(client_.topic(topic)),
        instance_(std::move(instance)),
        thread_([this](const std::stop_token& stop) { run(stop); }) {}

 private:
  // A beat that fails is not made up for: that is what silence means.
  void run(const std::stop_token& stop) {
    constexpr int wait_ms = 500;
    const rd_kafka_metadata_t* metadata = nullptr;
    if (rd_kafka_metadata(client_.get(), 0, topic_, &metadata, wait_ms) == RD_KAFKA_RESP_ERR_NO_ERROR) {
      rd_kafka_metadata_destroy(metadata);
    }
    do {
      beat(false);
    } while (sleep_for(heartbeat_interval, stop));
    beat(true);
    rd_kafka_flush(client_.get(), wait_ms);
  }

  void beat(bool stopped) {
    while (client_.poll()) {
    }
    std::string value = nlohmann::json{
        {"version", heartbeat_version},
        {"instance", instance_},
        {"time_ms", wall_time_ms()},
        {"stopped",
         stopped}}.dump();
    rd_kafka_produce(topic_, 0, RD_KAFKA_MSG_F_COPY, value.data(), value.size(), heartbeat_key.data(),
                     heartbeat_key.size(), nullptr);
  }

  Client client_;
  rd_kafka_topic_t* topic_;
  std::string instance_;
  std::jthread thread_;
};

}  // namespace

std::unique_ptr<Presence> start_heartbeat(const SinkSettings& settings, const std::string& topic,
                                          const std::string& instance) {
  return std::make_unique<HeartbeatThread>(settings, topic, instance);
}

std::optional<Heartbeat> last_heartbeat(TopicReader& reader, const std::string& topic) {
  const Properties latest =
      reader.read_latest(topic, [](const auto& found) { return found.contains(heartbeat_key); });
  if (!latest.contains(heartbeat_key)) return std::nullopt;
  try {
    const auto json = nlohmann::json::parse(latest.at(heartbeat_key));
    return Heartbeat{json.at("instance"), json.at("time_ms"), json.at("stopped")};
  } catch (const nlohmann::json::exception&) {
    throw Failure("the last heartbeat in topic " + topic + " cannot be read",
                  "let only tailrace write to that topic, and use the release that runs the pipeline");
  }
}

}  // namespace tailrace::kafka
