#include "kafka/client_log.h"

#include <syslog.h>

#include "base/log.h"

namespace tailrace::kafka {
namespace {

// librdkafka repeats a failure that lasts every 30 s.
constexpr std::chrono::seconds diagnosis_life{35};

}  // namespace

void ClientLog::listen(rd_kafka_conf_t* conf) {
  rd_kafka_conf_set_opaque(conf, this);
  rd_kafka_conf_set_log_cb(conf,
                           [](const rd_kafka_t* handle, int level, const char* facility, const char* text) {
                             static_cast<ClientLog*>(rd_kafka_opaque(handle))->take(level, facility, text);
                           });
  // Only looks on: OpenSSL's verdict stands.
  // NOLINTNEXTLINE(readability-non-const-parameter): the signature is librdkafka's.
  rd_kafka_conf_set_ssl_cert_verify_cb(conf, [](rd_kafka_t*, const char*, std::int32_t, int* error, int,
                                                const char*, std::size_t, char*, std::size_t, void* self) {
    if (*error == 0) return 1;
    static_cast<ClientLog*>(self)->certificate_error_ = *error;
    return 0;
  });
}

void ClientLog::take(int level, std::string_view facility, std::string_view text) {
  log::debug("librdkafka {}: {}", facility, login_.conceal(std::string(text)));
  if (level == LOG_DEBUG) return;
  if (const auto thread_end = text.find("]: "); thread_end != std::string_view::npos) {
    text.remove_prefix(thread_end + 3);
  }
  if (facility == "FAIL") {
    Diagnosis found = diagnose_connection(text, certificate_error_, login_);
    if (found.certain && login_.tokens()) login_.tokens()->distrust();
    const std::scoped_lock lock(mutex_);
    // A broker that refuses a client also hangs up on it, which says less.
    if (diagnosis_.certain && !found.certain && Clock::now() - diagnosed_at_ < diagnosis_life) return;
    diagnosis_ = std::move(found);
    diagnosed_at_ = Clock::now();
  } else if (facility == "ADDPARTS" && text.ends_with("Topic authorization failed")) {
    const std::string_view rest = text.substr(text.find('"') + 1);
    const std::scoped_lock lock(mutex_);
    forbidden_topic_ = rest.substr(0, rest.find('"'));
  }
}

Diagnosis ClientLog::diagnosis() const {
  const std::scoped_lock lock(mutex_);
  if (diagnosis_.cause.empty() || Clock::now() - diagnosed_at_ > diagnosis_life) {
    return {"no answer from " + login_.brokers()};
  }
  return diagnosis_;
}

std::optional<std::string> ClientLog::forbidden_topic() const {
  const std::scoped_lock lock(mutex_);
  return forbidden_topic_;
}

}  // namespace tailrace::kafka
