#pragma once

#include <librdkafka/rdkafka.h>

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>

#include <stop_token>
#include <string>

#include "config/settings.h"

namespace tailrace::kafka {

template <auto Destroy>
struct Destroyer {
  template <typename T>
  void operator()(T* object) const {
    Destroy(object);
  }
};

template <typename T, auto Destroy>
using Owned = std::unique_ptr<T, Destroyer<Destroy>>;

using Event = Owned<rd_kafka_event_t, rd_kafka_event_destroy>;
using Queue = Owned<rd_kafka_queue_t, rd_kafka_queue_destroy>;
using Properties = std::map<std::string, std::string>;

// One librdkafka handle. For one thread at a time.
class Client {
 public:
  // The user's properties override `defaults`, and `fixed` overrides both.
  Client(rd_kafka_type_t type, const SinkSettings& settings, const Properties& defaults,
         const Properties& fixed, std::stop_token stop);

  rd_kafka_t* get() const { return handle_.get(); }
  const std::stop_token& stop() const { return stop_; }

  // Lasts as long as the client.
  rd_kafka_topic_t* topic(const std::string& name);

  std::string property(const char* name) const;

  // Calls `request` with a timeout in milliseconds until the brokers answer, for about ten seconds.
  void ask(std::string_view doing, const std::function<rd_kafka_resp_err_t(int)>& request) const;

  // Refreshes the metadata of one topic, or of all, and returns the partition counts of those that are ready.
  std::map<std::string, int> look_up(rd_kafka_topic_t* only = nullptr) const;

  // The next report of a failed delivery or a broken connection, if one is waiting.
  Event poll() const { return Event(rd_kafka_queue_poll(events_.get(), 0)); }

  // Waits for the report on the one record under way, and returns its offset.
  std::int64_t await_delivery(std::string_view doing) const;

  // Why a connection last failed, which says more than the timeout that follows.
  std::string last_failure() const;

  int end_transaction_requests() const { return end_transaction_requests_; }

 private:
  static void on_log(const rd_kafka_t* handle, int level, const char* facility, const char* text);
  static rd_kafka_resp_err_t on_new(rd_kafka_t* handle, const rd_kafka_conf_t*, void* self, char*,
                                    std::size_t);

  std::stop_token stop_;
  std::string brokers_;
  mutable std::mutex mutex_;
  std::string last_failure_;
  std::atomic<int> end_transaction_requests_{0};
  Owned<rd_kafka_t, rd_kafka_destroy> handle_;
  Queue events_;
  std::map<std::string, Owned<rd_kafka_topic_t, rd_kafka_topic_destroy>> topics_;
};

}  // namespace tailrace::kafka
