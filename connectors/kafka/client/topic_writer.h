#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/clock.h"
#include "kafka/client/client.h"

namespace tailrace::kafka {

// Writes single records to partition 0 of one topic, outside any transaction. For one thread at a time.
class TopicWriter {
 public:
  struct Options {
    Milliseconds record_life;  // How long librdkafka tries to deliver a record before it reports a failure.
    bool idempotent = false;   // A retry cannot store a record twice.
  };

  // `stop` ends only the wait for the topic's metadata here.
  TopicWriter(const SinkSettings& settings, std::string topic, Options options, std::stop_token stop);

  // Returns the record's offset once the brokers have stored it. No value makes a tombstone. A record whose
  // wait ends by `stop` or `timeout` may still arrive.
  std::int64_t write(std::string_view key, std::optional<std::string_view> value, const std::stop_token& stop,
                     std::optional<Milliseconds> timeout = std::nullopt);

 private:
  [[noreturn]] void throw_unwritten(rd_kafka_resp_err_t code);

  std::string topic_;
  Client client_;
  int unreported_ = 0;  // Records that librdkafka has taken, and whose reports have not been read.
};

}  // namespace tailrace::kafka
