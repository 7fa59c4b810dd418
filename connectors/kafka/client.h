#pragma once

#include <librdkafka/rdkafka.h>

#include <atomic>
#include <functional>
#include <map>
#include <optional>
#include <stop_token>
#include <string>

#include "config/settings.h"
#include "kafka/client_log.h"
#include "kafka/login.h"
#include "kafka/owned.h"

namespace tailrace::kafka {

using Event = Owned<rd_kafka_event_t, rd_kafka_event_destroy>;
using Queue = Owned<rd_kafka_queue_t, rd_kafka_queue_destroy>;
using Properties = std::map<std::string, std::string>;

// One librdkafka handle. For one thread at a time.
class Client {
 public:
  // The user's properties override `defaults`, and `fixed` overrides both. Certificates and keys are read
  // now and never again, so a client whose connections fail must be replaced.
  Client(rd_kafka_type_t type, const SinkSettings& settings, const Properties& defaults,
         const Properties& fixed, std::stop_token stop);

  rd_kafka_t* get() const { return handle_.get(); }
  const std::stop_token& stop() const { return stop_; }
  const Login& login() const { return login_; }

  // Lasts as long as the client.
  rd_kafka_topic_t* topic(const std::string& name);

  std::string property(const char* name) const;

  // Calls `request` with a timeout in milliseconds until the brokers answer, for about ten seconds.
  void ask(std::string_view doing, const std::function<rd_kafka_resp_err_t(int)>& request) const;

  // Refreshes the metadata of one topic, or of all, and returns the partition counts of those that are ready.
  // A topic that the client has no ACL for is a Failure when asked for alone, but just absent among all.
  std::map<std::string, int> look_up(rd_kafka_topic_t* only = nullptr) const;

  // 0 only if the topic does not exist.
  int partition_count(const std::string& name) const;

  // Throws Failure if a producer's trouble is a missing ACL. `code` is that of a record for `topic`, if any.
  void check_write_access(const std::string& topic = {},
                          rd_kafka_resp_err_t code = RD_KAFKA_RESP_ERR_NO_ERROR) const;

  // The next report of a failed delivery or a broken connection, if one is waiting.
  Event poll() const { return Event(rd_kafka_queue_poll(events_.get(), 0)); }

  // Waits for the report on the one record under way, and returns its offset. `produced` is what
  // rd_kafka_produce() has just returned for it.
  std::int64_t await_delivery(const std::string& topic, int produced) const;

  // Why a connection last failed, which says more than the timeout that follows.
  std::string last_failure() const { return log_.diagnosis().cause; }

  int end_transaction_requests() const { return end_transaction_requests_; }

 private:
  static rd_kafka_resp_err_t on_new(rd_kafka_t* handle, const rd_kafka_conf_t*, void* self, char*,
                                    std::size_t);

  std::stop_token stop_;
  Login login_;
  ClientLog log_;
  std::atomic<int> end_transaction_requests_{0};
  Owned<rd_kafka_t, rd_kafka_destroy> handle_;
  std::optional<TokenKeeper::Supply> token_supply_;
  Queue events_;
  std::map<std::string, Owned<rd_kafka_topic_t, rd_kafka_topic_destroy>> topics_;
};

}  // namespace tailrace::kafka
