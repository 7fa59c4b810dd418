#include "kafka/client.h"

#include <fmt/core.h>

#include <array>
#include <span>

#include "base/clock.h"
#include "base/error.h"
#include "kafka/acl.h"
#include "kafka/errors.h"

namespace tailrace::kafka {
namespace {

constexpr std::int16_t end_txn_api_key = 26;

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

}  // namespace

Client::Client(rd_kafka_type_t type, const SinkSettings& settings, const Properties& defaults,
               const Properties& fixed, std::stop_token stop)
    : stop_(std::move(stop)), login_(settings), log_(login_) {
  Owned<rd_kafka_conf_t, rd_kafka_conf_destroy> conf(rd_kafka_conf_new());
  set_properties(conf.get(), {{"client.id", "tailrace"},
                              {"socket.nagle.disable", "true"},
                              {"socket.keepalive.enable", "true"},
                              {"reconnect.backoff.max.ms", "1000"},
                              {"retry.backoff.ms", "20"},
                              {"topic.metadata.refresh.fast.interval.ms", "50"}});
  set_properties(conf.get(), defaults);
  set_properties(conf.get(), settings.properties);
  // The log is where failures are explained.
  set_properties(conf.get(), {{"bootstrap.servers", settings.brokers},
                              {"allow.auto.create.topics", "false"},
                              {"log_level", "6"},
                              {"log.queue", "false"},
                              {"log.thread.name", "true"}});
  set_properties(conf.get(), fixed);
  log_.listen(conf.get());
  // With reports as events a flush waits on a condition; otherwise it polls in steps of 10 ms.
  if (type == RD_KAFKA_PRODUCER) rd_kafka_conf_set_events(conf.get(), RD_KAFKA_EVENT_DR);
  const bool counts_requests = fixed.contains("transactional.id");
  if (counts_requests) rd_kafka_conf_interceptor_add_on_new(conf.get(), "tailrace", on_new, this);

  ErrorText error{};
  handle_.reset(rd_kafka_new(type, conf.get(), error.data(), error.size()));
  // After a failure, most releases of librdkafka have freed the interceptors, and would do so again with the
  // rest. The leak is rare: clients without one come first, and meet a bad certificate or key before.
  if (handle_ || counts_requests) std::ignore = conf.release();
  if (!handle_) throw_set_up_error(error.data(), login_);
  events_.reset(rd_kafka_queue_get_main(get()));
  if (login_.tokens()) token_supply_.emplace(*login_.tokens(), get(), stop_);
}

rd_kafka_resp_err_t Client::on_new(rd_kafka_t* handle, const rd_kafka_conf_t*, void* self, char*,
                                   std::size_t) {
  const auto count = [](rd_kafka_t*, int, const char*, std::int32_t, std::int16_t api_key, std::int16_t,
                        std::int32_t, std::size_t, void* client) {
    if (api_key == end_txn_api_key) ++static_cast<Client*>(client)->end_transaction_requests_;
    return RD_KAFKA_RESP_ERR_NO_ERROR;
  };
  return rd_kafka_interceptor_add_on_request_sent(handle, "tailrace", count, self);
}

rd_kafka_topic_t* Client::topic(const std::string& name) {
  auto& topic = topics_[name];
  if (!topic) topic.reset(rd_kafka_topic_new(get(), name.c_str(), nullptr));
  if (!topic) throw_error(rd_kafka_last_error(), "use topic " + name);
  return topic.get();
}

std::string Client::property(const char* name) const {
  ErrorText value{};
  std::size_t size = value.size();
  require(rd_kafka_conf_get(rd_kafka_conf(get()), name, value.data(), &size) == RD_KAFKA_CONF_OK,
          "librdkafka knows the property");
  return value.data();
}

void Client::ask(std::string_view doing, const std::function<rd_kafka_resp_err_t(int)>& request) const {
  // The calls cannot be interrupted, so they begin short, and grow for the sake of distant brokers.
  const auto deadline = Clock::now() + std::chrono::seconds(9);
  for (int timeout_ms = 1000;; timeout_ms = std::min(timeout_ms + 1000, 4000)) {
    check_stop(stop_);
    const rd_kafka_resp_err_t code = request(timeout_ms);
    if (code == RD_KAFKA_RESP_ERR_NO_ERROR) return;
    if (!is_unanswered(code)) throw_error(code, doing);
    if (const Diagnosis found = log_.diagnosis(); found.certain || Clock::now() >= deadline) {
      if (found.fix.empty()) throw_error(code, doing, found.cause);
      throw Outage(fmt::format("Kafka: cannot {}: {}", doing, found.cause), found.fix);
    }
    sleep_for(Milliseconds(20), stop_);
  }
}

std::int64_t Client::await_delivery(const std::string& topic, int produced) const {
  const auto check = [&](rd_kafka_resp_err_t code) {
    check_write_access(topic, code);
    if (code != RD_KAFKA_RESP_ERR_NO_ERROR) throw_error(code, "write to topic " + topic);
  };
  if (produced != 0) check(rd_kafka_last_error());
  for (;; check_stop(stop_)) {
    const Event event = poll();
    if (!event) sleep_for(Milliseconds(1), stop_);
    const bool reported = event && rd_kafka_event_type(event.get()) == RD_KAFKA_EVENT_DR;
    const rd_kafka_message_t* report = reported ? rd_kafka_event_message_next(event.get()) : nullptr;
    check(report ? report->err : RD_KAFKA_RESP_ERR_NO_ERROR);
    if (report) return report->offset;
  }
}

std::map<std::string, int> Client::look_up(rd_kafka_topic_t* only) const {
  // Never "the topics known locally": librdkafka 2.0 lets that request create them.
  const rd_kafka_metadata_t* answer = nullptr;
  ask("reach a broker",
      [&](int timeout_ms) { return rd_kafka_metadata(get(), only ? 0 : 1, only, &answer, timeout_ms); });
  const Owned<const rd_kafka_metadata_t, rd_kafka_metadata_destroy> metadata(answer);

  std::map<std::string, int> ready;
  for (const rd_kafka_metadata_topic_t& topic : std::span(metadata->topics, metadata->topic_cnt)) {
    if (topic.err == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED) {
      // Whoever looks for a topic also reads it.
      throw lack_of({{"Describe", "Read"}, topic.topic}, login_);
    }
    if (topic.partition_cnt > 0) ready.emplace(topic.topic, topic.partition_cnt);
  }
  return ready;
}

int Client::partition_count(const std::string& name) const {
  const Owned<rd_kafka_topic_t, rd_kafka_topic_destroy> topic(
      rd_kafka_topic_new(get(), name.c_str(), nullptr));
  if (!topic) throw_error(rd_kafka_last_error(), "use topic " + name);
  return look_up(topic.get())[name];
}

void Client::check_write_access(const std::string& topic, rd_kafka_resp_err_t code) const {
  const rd_kafka_resp_err_t fatal = rd_kafka_fatal_error(get(), nullptr, 0);
  if (fatal == RD_KAFKA_RESP_ERR_TRANSACTIONAL_ID_AUTHORIZATION_FAILED) {
    throw lack_of({{"Write"}, property("transactional.id"), Acl::Resource::transactional_id}, login_);
  }
  if (const auto forbidden = log_.forbidden_topic()) throw lack_of({{"Write"}, *forbidden}, login_);
  // The brokers give no producer id to a client that may write to no topic at all.
  if (code == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED ||
      (fatal == RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED && !topic.empty())) {
    throw lack_of({{"Write"}, topic}, login_);
  }
}

}  // namespace tailrace::kafka
