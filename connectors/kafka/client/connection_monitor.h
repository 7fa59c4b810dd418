#pragma once

#include <librdkafka/rdkafka.h>

#include <atomic>
#include <set>
#include <string>
#include <string_view>

#include "base/clock.h"
#include "base/log.h"
#include "base/thread.h"
#include "kafka/client/diagnosis.h"
#include "kafka/client/producer_traffic.h"

namespace tailrace::kafka {

// Watches one client's connections, through librdkafka's callbacks, interceptors and error events, and
// remembers why they fail. A call that times out says nothing of that. It also passes the client's log on,
// without secrets. Any thread may call.
class ConnectionMonitor {
 public:
  explicit ConnectionMonitor(const Login& login) : login_(login) {}

  // Installs the callbacks, and takes the opaque pointer of `conf`. It must outlive the client made from
  // that.
  void watch(rd_kafka_conf_t* conf);

  // The client passes on each error event that it polls.
  void note_error(rd_kafka_resp_err_t code, std::string_view text);

  // The best explanation of the recent failures.
  Diagnosis diagnosis() const;

  const ProducerTraffic& traffic() const { return traffic_; }

 private:
  struct Dated {
    Diagnosis diagnosis;
    Clock::time_point expiry = Clock::time_point::min();
  };

  static rd_kafka_resp_err_t add_interceptors(rd_kafka_t* handle, const rd_kafka_conf_t*, void* monitor,
                                              char*, std::size_t);
  void note_response(std::string_view broker, std::int16_t api_key, rd_kafka_resp_err_t code);
  void note_state(const std::string& broker, std::string_view state);
  void note_hang_up(HangUp moment, std::string_view broker) REQUIRES(mutex_);

  const Login& login_;
  const std::string pipeline_ = log::PipelineScope::current();  // For librdkafka's own threads.
  std::atomic<int> certificate_error_{0};  // OpenSSL's code for the last chain that it refused.
  std::atomic<bool> has_metadata_{false};
  ProducerTraffic traffic_;

  mutable Mutex mutex_;
  std::set<std::string> in_tls_handshake_ GUARDED_BY(mutex_);
  // In the order of how much they say.
  Dated refusal_ GUARDED_BY(mutex_);
  Dated hang_up_ GUARDED_BY(mutex_);
  Dated other_error_ GUARDED_BY(mutex_);
};

}  // namespace tailrace::kafka
