#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "base/clock.h"
#include "kafka/diagnosis.h"

namespace tailrace::kafka {

// Passes a client's log on, without secrets, and keeps what librdkafka tells nowhere else. For any thread.
class ClientLog {
 public:
  explicit ClientLog(const Login& login) : login_(login) {}

  // It must outlive the client that is made from `conf`, and takes its opaque pointer.
  void listen(rd_kafka_conf_t* conf);

  // Why connections have been failing.
  Diagnosis diagnosis() const;

  // A topic that the brokers would not add to a transaction, for want of an ACL.
  std::optional<std::string> forbidden_topic() const;

 private:
  void take(int level, std::string_view facility, std::string_view text);

  const Login& login_;
  std::atomic<int> certificate_error_{0};
  mutable std::mutex mutex_;
  Diagnosis diagnosis_;
  Clock::time_point diagnosed_at_;
  std::optional<std::string> forbidden_topic_;
};

}  // namespace tailrace::kafka
