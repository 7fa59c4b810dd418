#include "kafka/client/client.h"

#include <fmt/core.h>

#include <array>
#include <span>
#include <utility>

#include "base/clock.h"
#include "base/error.h"
#include "kafka/auth/acl.h"
#include "kafka/client/errors.h"

namespace tailrace::kafka {
namespace {

using ErrorText = std::array<char, 512>;

void set_properties(rd_kafka_conf_t* conf, const Properties& properties) {
  for (const auto& [name, value] : properties) {
    ErrorText error{};
    const rd_kafka_conf_res_t result =
        rd_kafka_conf_set(conf, name.c_str(), value.c_str(), error.data(), error.size());
    if (result == RD_KAFKA_CONF_OK) continue;
    // librdkafka's own message may quote the value, which may be a secret.
    throw UsageError(
        fmt::format("sink.properties: librdkafka {} {} {}", rd_kafka_version_str(),
                    result == RD_KAFKA_CONF_UNKNOWN ? "has no property" : "refuses the value of", name),
        "see CONFIGURATION.md of that librdkafka version");
  }
}

bool is_unanswered(rd_kafka_resp_err_t code) {
  return code == RD_KAFKA_RESP_ERR__TIMED_OUT || code == RD_KAFKA_RESP_ERR__TRANSPORT ||
         code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN || code == RD_KAFKA_RESP_ERR__TIMED_OUT_QUEUE ||
         code == RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE || code == RD_KAFKA_RESP_ERR_NOT_LEADER_FOR_PARTITION;
}

std::int32_t pinned_partitioner(const rd_kafka_topic_t* /*topic*/, const void* key, std::size_t key_size,
                                std::int32_t /*partition_count*/, void* pinned_count, void* /*message*/) {
  return partition_of_key({static_cast<const char*>(key), key_size}, *static_cast<const int*>(pinned_count));
}

}  // namespace

int partition_of_key(std::string_view key, int partition_count) {
  return rd_kafka_msg_partitioner_murmur2(nullptr, key.data(), key.size(), partition_count, nullptr, nullptr);
}

Client::Client(rd_kafka_type_t type, const SinkSettings& settings, const Properties& defaults,
               const Properties& fixed, std::stop_token stop)
    : stop_(std::move(stop)), login_(settings), monitor_(login_) {
  Owned<rd_kafka_conf_t, rd_kafka_conf_destroy> conf(rd_kafka_conf_new());
  set_properties(conf.get(), {{"client.id", "tailrace"},
                              // With telemetry on, librdkafka 2.8 often takes a second to close a client.
                              {"enable.metrics.push", "false"},
                              {"socket.nagle.disable", "true"},
                              {"socket.keepalive.enable", "true"},
                              {"reconnect.backoff.ms", "20"},
                              {"reconnect.backoff.max.ms", "1000"},
                              {"retry.backoff.ms", "20"},
                              {"topic.metadata.refresh.fast.interval.ms", "50"}});
  set_properties(conf.get(), defaults);
  set_properties(conf.get(), settings.properties);
  set_properties(conf.get(), {{"bootstrap.servers", settings.brokers},
                              {"allow.auto.create.topics", "false"},
                              {"log.queue", "false"}});
  set_properties(conf.get(), fixed);
  monitor_.watch(conf.get());
  // With reports as events a flush waits on a condition; otherwise it polls in steps of 10 ms.
  if (type == RD_KAFKA_PRODUCER) rd_kafka_conf_set_events(conf.get(), RD_KAFKA_EVENT_DR);

  ErrorText error{};
  handle_.reset(rd_kafka_new(type, conf.get(), error.data(), error.size()));
  // A client owns its configuration. After a failure the caller does, but librdkafka before 2.13 has freed
  // the interceptors in it, so destroying it would free them twice.
  constexpr int frees_once_version = 0x02'0d'00'00;
  if (handle_ || rd_kafka_version() < frees_once_version) std::ignore = conf.release();
  if (!handle_) throw_set_up_error(error.data(), login_);
  events_.reset(rd_kafka_queue_get_main(get()));
  if (login_.tokens()) token_supply_.emplace(*login_.tokens(), get(), stop_);
}

rd_kafka_topic_t* Client::topic(const std::string& name) {
  auto& topic = topics_[name];
  if (topic) return topic.get();
  rd_kafka_topic_conf_t* conf = nullptr;  // The topic takes it over, even if it cannot be made.
  if (const auto pinned = pinned_counts_.find(name); pinned != pinned_counts_.end()) {
    conf = rd_kafka_default_topic_conf_dup(get());
    rd_kafka_topic_conf_set_partitioner_cb(conf, pinned_partitioner);
    rd_kafka_topic_conf_set_opaque(conf, &pinned->second);
  }
  topic.reset(rd_kafka_topic_new(get(), name.c_str(), conf));
  if (!topic) throw_error(rd_kafka_last_error(), "use topic " + name);
  return topic.get();
}

std::optional<int> Client::pinned_count(const std::string& name) const {
  const auto pinned = pinned_counts_.find(name);
  return pinned == pinned_counts_.end() ? std::nullopt : std::optional(pinned->second);
}

std::vector<std::string> Client::topic_names() const {
  std::vector<std::string> names;
  names.reserve(topics_.size());
  for (const auto& [name, handle] : topics_) names.push_back(name);
  return names;
}

std::string Client::property(const char* name) const {
  ErrorText value{};
  std::size_t size = value.size();
  require(rd_kafka_conf_get(rd_kafka_conf(get()), name, value.data(), &size) == RD_KAFKA_CONF_OK,
          "librdkafka knows the property");
  return value.data();
}

void Client::ask(std::string_view doing, const std::function<rd_kafka_resp_err_t(int)>& request) {
  // A request cannot be interrupted, so the first timeout is short. Later ones are longer, for distant
  // brokers.
  const auto deadline = Clock::now() + std::chrono::seconds(9);
  for (int timeout_ms = 1000;; timeout_ms = std::min(timeout_ms + 1000, 4000)) {
    check_stop(stop_);
    const rd_kafka_resp_err_t code = request(timeout_ms);
    poll_events();
    if (code == RD_KAFKA_RESP_ERR_NO_ERROR) return;
    if (!is_unanswered(code)) throw_error(code, doing);
    if (const Diagnosis found = monitor_.diagnosis(); found.is_refusal || Clock::now() >= deadline) {
      if (found.fix.empty()) throw_error(code, doing, found.cause);
      throw Outage(fmt::format("Kafka: cannot {}: {}", doing, found.cause), found.fix);
    }
    sleep_for(Milliseconds(20), stop_);
  }
}

void Client::poll_events(Milliseconds wait) {
  while (Event event{rd_kafka_queue_poll(events_.get(), static_cast<int>(std::exchange(wait, {}).count()))}) {
    if (rd_kafka_event_type(event.get()) == RD_KAFKA_EVENT_DR) {
      reports_.push_back(std::move(event));
    } else if (rd_kafka_event_type(event.get()) == RD_KAFKA_EVENT_ERROR) {
      monitor_.note_error(rd_kafka_event_error(event.get()), rd_kafka_event_error_string(event.get()));
    }
  }
}

Event Client::next_reports(Milliseconds wait) {
  if (reports_.empty()) poll_events(wait);
  if (reports_.empty()) return nullptr;
  Event next = std::move(reports_.front());
  reports_.pop_front();
  return next;
}

std::string Client::last_failure() {
  poll_events();
  return monitor_.diagnosis().cause;
}

std::map<std::string, int> Client::fetch_metadata(rd_kafka_topic_t* only) {
  const rd_kafka_metadata_t* answer = nullptr;
  ask("reach a broker",
      [&](int timeout_ms) { return rd_kafka_metadata(get(), only ? 0 : 1, only, &answer, timeout_ms); });
  const Owned<const rd_kafka_metadata_t, rd_kafka_metadata_destroy> metadata(answer);

  std::map<std::string, int> ready;
  for (const rd_kafka_metadata_topic_t& topic : std::span(metadata->topics, metadata->topic_cnt)) {
    if (topic.err == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED) {
      // Name Read too, since every caller goes on to read the topic.
      throw missing_acl_error({{"Describe", "Read"}, topic.topic}, login_);
    }
    if (topic.partition_cnt > 0) ready.emplace(topic.topic, topic.partition_cnt);
  }
  return ready;
}

int Client::partition_count(const std::string& name) {
  const Owned<rd_kafka_topic_t, rd_kafka_topic_destroy> topic(
      rd_kafka_topic_new(get(), name.c_str(), nullptr));
  if (!topic) throw_error(rd_kafka_last_error(), "use topic " + name);
  return fetch_metadata(topic.get())[name];
}

void Client::check_write_access(const std::string& topic, rd_kafka_resp_err_t code) const {
  const rd_kafka_resp_err_t fatal = rd_kafka_fatal_error(get(), nullptr, 0);
  if (fatal == RD_KAFKA_RESP_ERR_TRANSACTIONAL_ID_AUTHORIZATION_FAILED) {
    throw missing_acl_error({{"Write"}, property("transactional.id"), Acl::Resource::transactional_id},
                            login_);
  }
  // The brokers give no producer id to a client that may write to no topic at all.
  if (code == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED ||
      (fatal == RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED && !topic.empty())) {
    throw missing_acl_error({{"Write"}, topic}, login_);
  }
}

}  // namespace tailrace::kafka
