#pragma once

#include <librdkafka/rdkafka.h>

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "base/owned.h"
#include "config/settings.h"
#include "kafka/auth/login.h"
#include "kafka/client/connection_monitor.h"

namespace tailrace::kafka {

using Event = Owned<rd_kafka_event_t, rd_kafka_event_destroy>;
using Queue = Owned<rd_kafka_queue_t, rd_kafka_queue_destroy>;
using Properties = std::map<std::string, std::string>;

// The partition that Java's producer gives this key.
int partition_of_key(std::string_view key, int partition_count);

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

  // The handle lasts as long as the client.
  rd_kafka_topic_t* topic(const std::string& name);
  // Spreads a producer's keys over this many of the topic's partitions, however many it has. Call it before
  // topic().
  void pin_partitions(const std::string& name, int count) { pinned_counts_.try_emplace(name, count); }
  // Nothing, unless pin_partitions() was called for the topic.
  std::optional<int> pinned_count(const std::string& name) const;
  std::vector<std::string> topic_names() const;  // All that topic() was called with.

  // The value in force.
  std::string property(const char* name) const;

  // Calls `request` with a timeout in milliseconds until the brokers answer, for about ten seconds.
  // `doing` completes "Kafka: cannot ..." in the error.
  void ask(std::string_view doing, const std::function<rd_kafka_resp_err_t(int)>& request);

  // Refreshes the metadata of one topic, or of all, and returns the partition counts of those that are ready.
  // A topic that the client has no ACL for is a Failure when asked for alone, but just absent among all.
  std::map<std::string, int> fetch_metadata(rd_kafka_topic_t* only = nullptr);

  // 0 only if the topic does not exist.
  int partition_count(const std::string& name);

  // Throws Failure if the producer has failed for want of an ACL, or if a record for `topic` has, with
  // `code`.
  void check_write_access(const std::string& topic = {},
                          rd_kafka_resp_err_t code = RD_KAFKA_RESP_ERR_NO_ERROR) const;

  // A producer's next event of delivery reports, or null if none comes within `wait`.
  Event next_reports(Milliseconds wait = {});

  // Why a connection last failed, which says more than the timeout that follows.
  std::string last_failure();

  const ProducerTraffic& traffic() const { return monitor_.traffic(); }

 private:
  // Gives error events to the monitor, and keeps delivery reports for next_reports().
  void poll_events(Milliseconds wait = {});

  std::stop_token stop_;
  Login login_;
  ConnectionMonitor monitor_;
  std::map<std::string, int> pinned_counts_;  // The handle's threads read the values.
  Owned<rd_kafka_t, rd_kafka_destroy> handle_;
  std::optional<TokenKeeper::Supply> token_supply_;
  Queue events_;
  std::map<std::string, Owned<rd_kafka_topic_t, rd_kafka_topic_destroy>> topics_;
  std::deque<Event> reports_;
};

}  // namespace tailrace::kafka
