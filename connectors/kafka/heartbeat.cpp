#include "kafka/heartbeat.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <thread>

#include "base/error.h"
#include "kafka/errors.h"

namespace tailrace::kafka {
namespace {

const std::string heartbeat_key = "heartbeat";
constexpr int heartbeat_version = 1;

class HeartbeatThread final : public Presence {
 public:
  HeartbeatThread(const SinkSettings& settings, const std::string& topic, std::string instance,
                  const std::stop_token& stop)
      : client_(RD_KAFKA_PRODUCER, settings, {}, {{"linger.ms", "0"}, {"message.timeout.ms", "4000"}}, stop),
        topic_(client_.topic(topic)),
        instance_(std::move(instance)) {
    client_.look_up(topic_);
    if (!beat(false)) throw_error(rd_kafka_last_error(), "write to topic " + topic);
    client_.await_delivery("write to topic " + topic);
    thread_ = std::jthread([this](const std::stop_token& ended) { run(ended); });
  }

 private:
  // A beat that fails is not made up for: that is what silence means.
  void run(const std::stop_token& ended) {
    constexpr std::chrono::milliseconds farewell_max{500};
    while (sleep_for(heartbeat_interval, ended)) {
      discard_reports();
      beat(false);
    }
    beat(true);
    for (const auto deadline = Clock::now() + farewell_max;
         rd_kafka_flush(client_.get(), 2) != RD_KAFKA_RESP_ERR_NO_ERROR && Clock::now() < deadline;) {
      discard_reports();
    }
  }

  void discard_reports() {
    while (client_.poll()) {
    }
  }

  bool beat(bool stopped) {
    const nlohmann::json beat{{"version", heartbeat_version},
                              {"instance", instance_},
                              {"time_ms", wall_time_ms()},
                              {"stopped", stopped}};
    std::string value = beat.dump();
    return rd_kafka_produce(topic_, 0, RD_KAFKA_MSG_F_COPY, value.data(), value.size(), heartbeat_key.data(),
                            heartbeat_key.size(), nullptr) == 0;
  }

  Client client_;
  rd_kafka_topic_t* topic_;
  std::string instance_;
  std::jthread thread_;
};

Heartbeat parse_heartbeat(std::string_view text, const std::string& topic) {
  try {
    const auto json = nlohmann::json::parse(text);
    return {json.at("instance"), json.at("time_ms"), json.at("stopped")};
  } catch (const nlohmann::json::exception&) {
    throw Failure("the last heartbeat in topic " + topic + " cannot be read",
                  "let only tailrace write to that topic, and use the release that runs the pipeline");
  }
}

}  // namespace

std::unique_ptr<Presence> start_heartbeat(const SinkSettings& settings, const std::string& topic,
                                          const std::string& instance, const std::stop_token& stop) {
  return std::make_unique<HeartbeatThread>(settings, topic, instance, stop);
}

HeartbeatListener::HeartbeatListener(const SinkSettings& settings, std::string topic, std::stop_token stop)
    : topic_(std::move(topic)),
      stop_(std::move(stop)),
      reader_(settings, stop_),
      read_(reader_.bounds(topic_, 0).end) {
  const Properties latest =
      reader_.read_latest(topic_, [](const auto& found) { return found.contains(heartbeat_key); });
  if (latest.contains(heartbeat_key)) last_ = parse_heartbeat(latest.at(heartbeat_key), topic_);
}

bool HeartbeatListener::listen() {
  constexpr Milliseconds pause{200};
  constexpr Clock::duration counted_max = Milliseconds(1500);
  const auto begun = Clock::now();
  sleep_for(pause, stop_);
  TopicReader::Bounds bounds = reader_.bounds(topic_, 0);
  if (read_ <= bounds.end) bounds.first = std::max(bounds.first, read_);  // Otherwise it was made anew.
  bool heard = false;
  reader_.read(topic_, 0, bounds, [&](const StoredRecord& record) {
    if (record.key != heartbeat_key || !record.value) return true;
    last_ = parse_heartbeat(*record.value, topic_);
    heard = true;
    return true;
  });
  read_ = bounds.end;
  silence_ = heard ? Clock::duration{} : silence_ + std::min(Clock::now() - begun, counted_max);
  return heard;
}

}  // namespace tailrace::kafka
