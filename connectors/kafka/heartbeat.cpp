#include "kafka/heartbeat.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <thread>

#include "base/error.h"
#include "base/log.h"
#include "state/stored_json.h"

namespace tailrace::kafka {
namespace {

const std::string heartbeat_key = "heartbeat";
constexpr int heartbeat_version = 1;

std::unique_ptr<Client> open_producer(const SinkSettings& settings, const std::string& topic,
                                      const std::stop_token& stop) {
  auto client =
      std::make_unique<Client>(RD_KAFKA_PRODUCER, settings, Properties{},
                               Properties{{"linger.ms", "0"}, {"message.timeout.ms", "4000"}}, stop);
  client->look_up(client->topic(topic));
  return client;
}

int produce(Client& client, const std::string& topic, std::string_view key, std::string value) {
  return rd_kafka_produce(client.topic(topic), 0, RD_KAFKA_MSG_F_COPY, value.data(), value.size(), key.data(),
                          key.size(), nullptr);
}

class HeartbeatThread final : public Presence {
 public:
  HeartbeatThread(const SinkSettings& settings, std::string topic, std::string instance,
                  const std::stop_token& stop)
      : settings_(settings), topic_(std::move(topic)), instance_(std::move(instance)) {
    connect(stop);
    thread_ = std::jthread([this](const std::stop_token& ended) { run(ended); });
  }

 private:
  // Returns once a first beat is delivered.
  void connect(const std::stop_token& stop) {
    auto client = open_producer(settings_, topic_, stop);
    client->await_delivery(topic_, beat(*client, false));
    client_ = std::move(client);
  }

  // A beat that fails is not made up for: that is what silence means.
  void run(const std::stop_token& ended) {
    constexpr std::chrono::milliseconds farewell_max{500};
    while (sleep_for(heartbeat_interval, ended)) {
      if (take_reports()) {
        beat(*client_, false);
      } else {
        reconnect(ended);
      }
    }
    beat(*client_, true);
    for (const auto deadline = Clock::now() + farewell_max;
         rd_kafka_flush(client_->get(), 2) != RD_KAFKA_RESP_ERR_NO_ERROR && Clock::now() < deadline;) {
      take_reports();
    }
  }

  // Only a new client reads the certificates again.
  void reconnect(const std::stop_token& ended) {
    std::string reported;
    do {
      try {
        connect(ended);
        return;
      } catch (const Interrupted&) {
        return;
      } catch (const Error& error) {
        // The pipeline reports an outage itself.
        if (error.kind() == ErrorKind::outage || reported == error.what()) continue;
        reported = error.what();
        log::error("this instance cannot show that it is live: {}; fix: {}", reported, error.fix());
      }
    } while (sleep_for(heartbeat_interval / 2, ended));
  }

  // False if a beat has failed.
  bool take_reports() {
    bool delivered = true;
    while (const Event event = client_->poll()) {
      if (rd_kafka_event_type(event.get()) != RD_KAFKA_EVENT_DR) continue;
      if (rd_kafka_event_message_next(event.get())->err != RD_KAFKA_RESP_ERR_NO_ERROR) delivered = false;
    }
    return delivered;
  }

  int beat(Client& client, bool stopped) {
    const nlohmann::json beat{{"version", heartbeat_version},
                              {"instance", instance_},
                              {"time_ms", wall_time_ms()},
                              {"stopped", stopped}};
    return produce(client, topic_, heartbeat_key, beat.dump());
  }

  const SinkSettings& settings_;
  std::string topic_;
  std::string instance_;
  std::unique_ptr<Client> client_;
  std::jthread thread_;
};

Heartbeat parse_heartbeat(std::string_view text, const std::string& topic) {
  try {
    const auto json = parse_stored_json(text);
    return {json.at("instance"), signed_at(json, "time_ms"), json.at("stopped")};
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

void probe_topic(const SinkSettings& settings, const std::string& topic, const std::stop_token& stop) {
  const auto client = open_producer(settings, topic, stop);
  client->await_delivery(topic, produce(*client, topic, "probe", "null"));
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
