#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "kafka/client/client.h"

namespace tailrace::kafka {

struct TopicSpec {
  std::string name;
  std::optional<int> partitions;  // For this and the next, the broker's default if not given.
  std::optional<int> replication_factor;
  Properties config;
  bool takes_null_keys = false;  // Some of its records have no key, so it must not be compacted.
};

// Describes, creates and deletes topics. For one thread at a time.
class Admin {
 public:
  Admin(const SinkSettings& settings, std::stop_token stop);

  const Login& login() const { return client_.login(); }

  // These throw Failure for a topic that is hidden by a missing ACL.
  std::vector<std::string> missing(const std::vector<std::string>& topics);
  bool exists(const std::string& topic) { return client_.partition_count(topic) > 0; }

  std::map<std::string, int> partition_counts() { return client_.fetch_metadata(); }

  // The named settings of each of these topics, which must exist. A setting that the brokers do not know is
  // left out. So is a topic that an ACL withholds, which goes to `forbidden`.
  std::map<std::string, Properties> settings_of(const std::vector<std::string>& topics,
                                                const std::vector<std::string>& names,
                                                std::set<std::string>* forbidden = nullptr);

  // One of these topics to which the ACLs do not let this client write, if there is any.
  std::optional<std::string> first_unwritable(const std::vector<std::string>& topics);

  // These return once the brokers show the result.
  void create(const std::vector<TopicSpec>& topics);
  void remove(const std::vector<std::string>& topics);

  // Throws as create() would, and creates nothing.
  void validate(const std::vector<TopicSpec>& topics) { request_creation(topics, true); }

 private:
  using Options = Owned<rd_kafka_AdminOptions_t, rd_kafka_AdminOptions_destroy>;

  std::vector<std::string> unlisted(const std::vector<std::string>& topics);
  Options options_for(rd_kafka_admin_op_t operation);
  void request_creation(const std::vector<TopicSpec>& topics, bool validate_only);
  Event await_result(std::string_view doing);
  void await_missing_count(const std::vector<std::string>& topics, std::size_t count);

  Client client_;
  Queue results_;
};

}  // namespace tailrace::kafka
