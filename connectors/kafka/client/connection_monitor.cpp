#include "kafka/client/connection_monitor.h"

#include <fmt/core.h>

#include "base/log.h"

namespace tailrace::kafka {
namespace {

// From Kafka's protocol.
constexpr std::int16_t metadata_api_key = 3;
constexpr std::int16_t api_versions_api_key = 18;

// librdkafka reports an error that keeps happening only every 30 s. Hang-ups are seen at each reconnect.
constexpr std::chrono::seconds error_life{35};
constexpr std::chrono::seconds hang_up_life{5};

ConnectionMonitor& monitor_at(void* opaque) {
  return *static_cast<ConnectionMonitor*>(opaque);
}

bool is_connection_error(rd_kafka_resp_err_t code) {
  return code == RD_KAFKA_RESP_ERR__RESOLVE || code == RD_KAFKA_RESP_ERR__TRANSPORT ||
         code == RD_KAFKA_RESP_ERR__SSL || code == RD_KAFKA_RESP_ERR__AUTHENTICATION ||
         code == RD_KAFKA_RESP_ERR__BAD_MSG || code == RD_KAFKA_RESP_ERR__TIMED_OUT;
}

}  // namespace

void ConnectionMonitor::watch(rd_kafka_conf_t* conf) {
  rd_kafka_conf_set_opaque(conf, this);
  rd_kafka_conf_set_log_cb(conf, [](const rd_kafka_t* handle, int, const char* facility, const char* text) {
    const ConnectionMonitor& monitor = monitor_at(rd_kafka_opaque(handle));
    const log::PipelineScope scope(monitor.pipeline_);
    log::debug("librdkafka {}: {}", facility, monitor.login_.conceal(text));
  });
  // This only records OpenSSL's result, and returns it unchanged.
  // NOLINTNEXTLINE(readability-non-const-parameter): the signature is librdkafka's.
  rd_kafka_conf_set_ssl_cert_verify_cb(conf, [](rd_kafka_t*, const char*, std::int32_t, int* error, int,
                                                const char*, std::size_t, char*, std::size_t, void* self) {
    if (*error == 0) return 1;
    monitor_at(self).certificate_error_ = *error;
    return 0;
  });
  rd_kafka_conf_interceptor_add_on_new(conf, "tailrace", add_interceptors, this);
}

rd_kafka_resp_err_t ConnectionMonitor::add_interceptors(rd_kafka_t* handle, const rd_kafka_conf_t*,
                                                        void* monitor, char*, std::size_t) {
  const auto on_request = [](rd_kafka_t*, int, const char*, std::int32_t, std::int16_t api_key, std::int16_t,
                             std::int32_t, std::size_t, void* self) {
    monitor_at(self).traffic_.note_request(api_key, Clock::now());
    return RD_KAFKA_RESP_ERR_NO_ERROR;
  };
  const auto on_response = [](rd_kafka_t*, int, const char* broker, std::int32_t, std::int16_t api_key,
                              std::int16_t, std::int32_t, std::size_t, std::int64_t, rd_kafka_resp_err_t code,
                              void* self) {
    monitor_at(self).traffic_.note_response(api_key, Clock::now());
    monitor_at(self).note_response(broker, api_key, code);
    return RD_KAFKA_RESP_ERR_NO_ERROR;
  };
  const auto on_state = [](rd_kafka_t*, std::int32_t, const char*, const char* host, int port,
                           const char* state, void* self) {
    monitor_at(self).note_state(fmt::format("{}:{}", host, port), state);
    return RD_KAFKA_RESP_ERR_NO_ERROR;
  };
  // These fail only for a name that is taken already.
  rd_kafka_interceptor_add_on_request_sent(handle, "tailrace", on_request, monitor);
  rd_kafka_interceptor_add_on_response_received(handle, "tailrace", on_response, monitor);
  rd_kafka_interceptor_add_on_broker_state_change(handle, "tailrace", on_state, monitor);
  return RD_KAFKA_RESP_ERR_NO_ERROR;
}

void ConnectionMonitor::note_response(std::string_view broker, std::int16_t api_key,
                                      rd_kafka_resp_err_t code) {
  if (code == RD_KAFKA_RESP_ERR_NO_ERROR && api_key == metadata_api_key) has_metadata_ = true;
  // Once a broker has answered, the protocol is right. A port that expects TLS may send an alert before it
  // hangs up, which is a bad message to a client without TLS.
  if (has_metadata_ || (code != RD_KAFKA_RESP_ERR__TRANSPORT && code != RD_KAFKA_RESP_ERR__BAD_MSG)) return;
  const Lock lock(mutex_);
  if (api_key == api_versions_api_key && !login_.uses_tls()) note_hang_up(HangUp::first_request, broker);
  if (api_key == metadata_api_key && !login_.uses_sasl()) note_hang_up(HangUp::later_request, broker);
}

void ConnectionMonitor::note_state(const std::string& broker, std::string_view state) {
  const Lock lock(mutex_);
  if (state == "SSL_HANDSHAKE") {
    in_tls_handshake_.insert(broker);
  } else if (in_tls_handshake_.erase(broker) > 0 && state == "DOWN" && !has_metadata_) {
    note_hang_up(HangUp::tls_handshake, broker);
  }
}

void ConnectionMonitor::note_hang_up(HangUp moment, std::string_view broker) {
  hang_up_ = {diagnose_hang_up(moment, broker, login_), Clock::now() + hang_up_life};
}

void ConnectionMonitor::note_error(rd_kafka_resp_err_t code, std::string_view text) {
  if (!is_connection_error(code)) return;
  Diagnosis found = diagnose_error(code, text, certificate_error_, login_);
  if (found.is_refusal && login_.tokens()) login_.tokens()->invalidate();
  const Lock lock(mutex_);
  Dated& slot = found.is_refusal ? refusal_ : other_error_;
  slot = {std::move(found), Clock::now() + error_life};
}

Diagnosis ConnectionMonitor::diagnosis() const {
  const auto now = Clock::now();
  const Lock lock(mutex_);
  if (now < refusal_.expiry) return refusal_.diagnosis;
  if (now < hang_up_.expiry) return hang_up_.diagnosis;
  if (now < other_error_.expiry) return other_error_.diagnosis;
  return {"no answer from " + login_.brokers()};
}

}  // namespace tailrace::kafka
