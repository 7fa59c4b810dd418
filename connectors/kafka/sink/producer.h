#pragma once

#include <functional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/clock.h"
#include "kafka/client/client.h"
#include "model/batch.h"

namespace tailrace::kafka {

// A transactional producer. Making one fences every other with its id, and settles their open transaction.
// After any exception it must be destroyed. For one thread at a time.
class Producer {
 public:
  // Unless it is 0, `batch_bytes` overrides batch.size. `settings` must outlive it.
  Producer(const SinkSettings& settings, const std::string& transactional_id, std::size_t batch_bytes,
           std::stop_token stop);
  Producer(const Producer&) = delete;
  Producer& operator=(const Producer&) = delete;
  ~Producer();

  // Call it before the topic is first used.
  void pin_partitions(const std::string& topic, int count) { client_.pin_partitions(topic, count); }

  // `check` is called while the brokers keep the producer waiting, and may throw to end the wait.
  void on_wait(std::function<void()> check) { on_wait_ = std::move(check); }

  // Fetches the topics' metadata now. The first record to each would otherwise wait a second for it.
  void warm_up(const std::vector<std::string>& topics);

  // These two open a transaction if none is open.
  void send(const Batch& batch);
  void send(const std::string& topic, std::string_view key, std::optional<std::string_view> value);

  void commit();

  Milliseconds transaction_timeout() const { return transaction_timeout_; }
  // The value in force of a numeric property.
  std::size_t number(const char* property) const { return std::stoull(client_.property(property)); }

 private:
  class StallGuard;

  // What librdkafka was given since its queue was last empty.
  struct Given {
    Clock::time_point since;
    std::unordered_map<const Topic*, std::int64_t> room;  // Bytes, until each partition has a full batch.
    std::size_t partitions = 0;                           // Of those topics.
    bool overflows = false;                               // Some partition was given more than a batch.
  };

  void begin();
  void note_given(std::span<const Record> records);
  // Returns when at most `records_left` are queued, or no request has been under way for `standstill_max`.
  void await_full_batches(std::size_t records_left, Clock::duration standstill_max);
  void send_run(const Batch& batch, std::span<const Record> records);
  void send_with_headers(const Batch& batch, const Record& record);
  void send_messages(const std::string& topic, int partition, std::span<rd_kafka_message_t> messages);
  void wait_for_room(rd_kafka_resp_err_t code, const std::string& topic, const rd_kafka_message_t& message,
                     StallGuard& guard);
  void resume_until_done(std::string_view doing, rd_kafka_error_t* (*call)(rd_kafka_t*, int));
  void check_reports();
  // Why the open transaction broke. Call it only after a record has failed.
  rd_kafka_resp_err_t transaction_error();
  // Throws Failure if a transaction's error says that the brokers refused a topic for want of an ACL.
  void check_transaction_access(rd_kafka_resp_err_t code);

  const SinkSettings& settings_;
  Client client_;
  Milliseconds transaction_timeout_;
  const std::size_t batch_bytes_ = number("batch.size");
  const std::size_t batch_records_ = number("batch.num.messages");
  std::function<void()> on_wait_ = [] {};
  bool in_transaction_ = false;
  bool committing_ = false;
  Clock::time_point committed_at_;
  Given given_;
};

}  // namespace tailrace::kafka
