#include "kafka/client/admin.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>
#include <utility>

#include "base/clock.h"
#include "base/error.h"
#include "kafka/auth/acl.h"
#include "kafka/client/errors.h"

namespace tailrace::kafka {
namespace {

// How long a broker may take to learn of a topic that was just made.
constexpr std::chrono::seconds propagation_time_max{10};

// The objects of one request, as the array of pointers that librdkafka takes.
template <typename T, auto Destroy>
struct RequestItems {
  T* add(T* item) {
    require(item != nullptr, "librdkafka accepts a validated topic setting");
    owned.emplace_back(item);
    pointers.push_back(item);
    return item;
  }

  std::vector<Owned<T, Destroy>> owned;
  std::vector<T*> pointers;
};

void check_topic_results(std::span<const rd_kafka_topic_result_t*> results, std::string_view verb,
                         const char* operation, rd_kafka_resp_err_t harmless, const Login& login) {
  for (const rd_kafka_topic_result_t* result : results) {
    const rd_kafka_resp_err_t code = rd_kafka_topic_result_error(result);
    if (code == RD_KAFKA_RESP_ERR_NO_ERROR || code == harmless) continue;
    if (code == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED) {
      throw missing_acl_error({{operation}, rd_kafka_topic_result_name(result)}, login);
    }
    const char* detail = rd_kafka_topic_result_error_string(result);
    const std::string doing = fmt::format("{} topic {}", verb, rd_kafka_topic_result_name(result));
    if (code == RD_KAFKA_RESP_ERR_INVALID_CONFIG || code == RD_KAFKA_RESP_ERR_POLICY_VIOLATION) {
      throw SettingsRefused(
          fmt::format("Kafka: cannot {}: {}", doing, detail ? detail : rd_kafka_err2str(code)),
          "change sink.partitions, sink.replication_factor or sink.topic_config, or create the topic "
          "yourself");
    }
    throw_error(code, doing, detail ? detail : "");
  }
}

const char* value_in(const rd_kafka_ConfigResource_t* resource, std::string_view name) {
  std::size_t count = 0;
  const auto** entries = rd_kafka_ConfigResource_configs(resource, &count);
  for (const rd_kafka_ConfigEntry_t* entry : std::span(entries, count)) {
    if (rd_kafka_ConfigEntry_name(entry) == name) return rd_kafka_ConfigEntry_value(entry);
  }
  return nullptr;
}

std::span<const rd_kafka_TopicDescription_t*> descriptions_in(const Event& result) {
  std::size_t count = 0;
  const auto** descriptions = rd_kafka_DescribeTopics_result_topics(result.get(), &count);
  return {descriptions, count};
}

TopicDescription description_of(const rd_kafka_TopicDescription_t* topic) {
  std::size_t partitions = 0;
  rd_kafka_TopicDescription_partitions(topic, &partitions);
  const rd_kafka_Uuid_t* const id = rd_kafka_TopicDescription_topic_id(topic);
  const auto high = static_cast<std::uint64_t>(rd_kafka_Uuid_most_significant_bits(id));
  const auto low = static_cast<std::uint64_t>(rd_kafka_Uuid_least_significant_bits(id));
  return {(high | low) == 0 ? "" : fmt::format("{:016x}{:016x}", high, low), static_cast<int>(partitions)};
}

bool is_unwritable(const rd_kafka_TopicDescription_t* topic) {
  const rd_kafka_resp_err_t code = rd_kafka_error_code(rd_kafka_TopicDescription_error(topic));
  if (code != RD_KAFKA_RESP_ERR_NO_ERROR) return code == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED;
  std::size_t count = 0;
  const rd_kafka_AclOperation_t* allowed = rd_kafka_TopicDescription_authorized_operations(topic, &count);
  // Null means that the broker does not tell.
  return allowed != nullptr &&
         std::ranges::count(std::span(allowed, count), RD_KAFKA_ACL_OPERATION_WRITE) == 0;
}

}  // namespace

Properties TopicSpec::all_settings() const {
  Properties all = config;
  all.insert(tunings.begin(), tunings.end());
  return all;
}

Admin::Admin(const SinkSettings& settings, const std::stop_token& stop)
    : Admin(std::make_shared<Client>(RD_KAFKA_CONSUMER, settings, Properties(), Properties(), stop), stop) {}

Admin::Admin(std::shared_ptr<Client> client, std::stop_token stop)
    : client_(std::move(client)), stop_(std::move(stop)), results_(rd_kafka_queue_new(client_->get())) {}

std::vector<std::string> Admin::missing(const std::vector<std::string>& topics) {
  std::vector<std::string> absent = unlisted(topics);
  if (absent.empty()) return absent;
  // Each call of exists() has librdkafka ask about all the topics before it again.
  const TopicDescriptions described = describe({absent.begin(), absent.end()});
  std::erase_if(absent, [&](const std::string& topic) { return described.contains(topic) && exists(topic); });
  return absent;
}

std::vector<std::string> Admin::unlisted(const std::vector<std::string>& topics) {
  if (topics.empty()) return {};
  const auto ready = client_->fetch_metadata();
  std::vector<std::string> absent;
  for (const std::string& topic : topics) {
    if (!ready.contains(topic)) absent.push_back(topic);
  }
  return absent;
}

TopicDescriptions Admin::describe(const std::set<std::string>& topics, Milliseconds timeout) {
  const Event result =
      request_descriptions({topics.begin(), topics.end()},
                           options_for(RD_KAFKA_ADMIN_OP_DESCRIBETOPICS, timeout), "describe the topics");
  TopicDescriptions existing;
  for (const rd_kafka_TopicDescription_t* topic : descriptions_in(result)) {
    if (rd_kafka_error_code(rd_kafka_TopicDescription_error(topic)) !=
        RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART)
      existing[rd_kafka_TopicDescription_name(topic)] = description_of(topic);
  }
  return existing;
}

TopicDescriptions Admin::describe_when_ready(const std::set<std::string>& topics) {
  for (const auto deadline = Clock::now() + propagation_time_max;; sleep_for(Milliseconds(20), stop_)) {
    TopicDescriptions descriptions = describe(topics);
    const auto unready = std::ranges::find_if(
        topics, [&](const std::string& topic) { return descriptions[topic].partitions == 0; });
    if (unready == topics.end()) return descriptions;
    if (Clock::now() >= deadline)
      throw_error(RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART, "describe topic " + *unready);
  }
}

std::map<std::string, Properties> Admin::settings_of(const std::vector<std::string>& topics,
                                                     const std::vector<std::string>& names,
                                                     std::set<std::string>* forbidden) {
  std::map<std::string, Properties> values;
  const auto deadline = Clock::now() + propagation_time_max;
  for (std::vector<std::string> unanswered = topics; !unanswered.empty();) {
    RequestItems<rd_kafka_ConfigResource_t, rd_kafka_ConfigResource_destroy> items;
    for (const std::string& topic : std::exchange(unanswered, {})) {
      items.add(rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, topic.c_str()));
    }
    rd_kafka_DescribeConfigs(client_->get(), items.pointers.data(), items.pointers.size(),
                             options_for(RD_KAFKA_ADMIN_OP_DESCRIBECONFIGS).get(), results_.get());
    const Event result = await_result("read the topics' settings");

    std::size_t count = 0;
    const auto** resources = rd_kafka_DescribeConfigs_result_resources(result.get(), &count);
    for (const rd_kafka_ConfigResource_t* resource : std::span(resources, count)) {
      const std::string topic = rd_kafka_ConfigResource_name(resource);
      for (const std::string& name : names) {
        if (const char* value = value_in(resource, name)) values[topic][name] = value;
      }
      const rd_kafka_resp_err_t code = rd_kafka_ConfigResource_error(resource);
      if (forbidden && code == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED) forbidden->insert(topic);
      // A broker may not know yet of a topic that was just made, so ask again.
      if (code != RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART) continue;
      if (Clock::now() >= deadline) throw_error(code, "read the settings of topic " + topic);
      unanswered.push_back(topic);
    }
    if (!unanswered.empty()) sleep_for(Milliseconds(20), stop_);
  }
  return values;
}

Event Admin::request_descriptions(const std::vector<std::string>& topics, const Options& options,
                                  std::string_view doing) {
  std::vector<const char*> names;
  names.reserve(topics.size());
  for (const std::string& topic : topics) names.push_back(topic.c_str());
  const Owned<rd_kafka_TopicCollection_t, rd_kafka_TopicCollection_destroy> collection(
      rd_kafka_TopicCollection_of_topic_names(names.data(), names.size()));
  rd_kafka_DescribeTopics(client_->get(), collection.get(), options.get(), results_.get());
  return await_result(doing);
}

std::optional<std::string> Admin::first_unwritable(const std::vector<std::string>& topics) {
  constexpr std::string_view doing = "read this client's rights to the topics";
  const Options options = options_for(RD_KAFKA_ADMIN_OP_DESCRIBETOPICS);
  throw_if_error(rd_kafka_AdminOptions_set_include_authorized_operations(options.get(), 1), doing);
  const Event result = request_descriptions(topics, options, doing);
  for (const rd_kafka_TopicDescription_t* topic : descriptions_in(result)) {
    if (is_unwritable(topic)) return rd_kafka_TopicDescription_name(topic);
  }
  return std::nullopt;
}

void Admin::create(const std::vector<TopicSpec>& topics) {
  request_creation(topics, false);
  std::vector<std::string> names;
  names.reserve(topics.size());
  for (const TopicSpec& topic : topics) names.push_back(topic.name);
  await_missing_count(names, 0);
}

void Admin::request_creation(const std::vector<TopicSpec>& topics, bool validate_only) {
  // The controller refuses a request that makes more than 10,000 metadata records.
  constexpr std::size_t topics_per_request = 100;
  for (std::span rest(topics); !rest.empty();) {
    const auto part = rest.first(std::min(rest.size(), topics_per_request));
    rest = rest.subspan(part.size());
    RequestItems<rd_kafka_NewTopic_t, rd_kafka_NewTopic_destroy> items;
    for (const TopicSpec& topic : part) {
      auto* const item = items.add(rd_kafka_NewTopic_new(topic.name.c_str(), topic.partitions.value_or(-1),
                                                         topic.replication_factor.value_or(-1), nullptr, 0));
      for (const auto& [name, value] : topic.all_settings())
        rd_kafka_NewTopic_set_config(item, name.c_str(), value.c_str());
    }
    const Options options = options_for(RD_KAFKA_ADMIN_OP_CREATETOPICS);
    rd_kafka_AdminOptions_set_validate_only(options.get(), validate_only ? 1 : 0, nullptr, 0);
    rd_kafka_CreateTopics(client_->get(), items.pointers.data(), items.pointers.size(), options.get(),
                          results_.get());
    const Event result = await_result("create topics");
    std::size_t count = 0;
    const auto** results = rd_kafka_CreateTopics_result_topics(result.get(), &count);
    check_topic_results({results, count}, "create", "Create", RD_KAFKA_RESP_ERR_TOPIC_ALREADY_EXISTS,
                        login());
  }
}

void Admin::remove(const std::vector<std::string>& topics) {
  RequestItems<rd_kafka_DeleteTopic_t, rd_kafka_DeleteTopic_destroy> items;
  for (const std::string& topic : topics) items.add(rd_kafka_DeleteTopic_new(topic.c_str()));
  rd_kafka_DeleteTopics(client_->get(), items.pointers.data(), items.pointers.size(),
                        options_for(RD_KAFKA_ADMIN_OP_DELETETOPICS).get(), results_.get());
  const Event result = await_result("delete topics");
  std::size_t count = 0;
  const auto** results = rd_kafka_DeleteTopics_result_topics(result.get(), &count);
  check_topic_results({results, count}, "delete", "Delete", RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART, login());
  await_missing_count(topics, topics.size());
}

void Admin::alter(const std::string& topic, const Properties& config) {
  const std::string doing = "alter topic " + topic;
  const Owned<rd_kafka_ConfigResource_t, rd_kafka_ConfigResource_destroy> owned(
      rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, topic.c_str()));
  rd_kafka_ConfigResource_t* resource = owned.get();
  for (const auto& [name, value] : config) {
    throw_if_error(rd_kafka_ConfigResource_add_incremental_config(
                       resource, name.c_str(), RD_KAFKA_ALTER_CONFIG_OP_TYPE_SET, value.c_str()),
                   doing);
  }
  rd_kafka_IncrementalAlterConfigs(client_->get(), &resource, 1,
                                   options_for(RD_KAFKA_ADMIN_OP_INCREMENTALALTERCONFIGS).get(),
                                   results_.get());
  const Event result = await_result(doing);
  std::size_t count = 0;
  const auto** answers = rd_kafka_IncrementalAlterConfigs_result_resources(result.get(), &count);
  for (const rd_kafka_ConfigResource_t* answer : std::span(answers, count)) {
    const rd_kafka_resp_err_t code = rd_kafka_ConfigResource_error(answer);
    if (code == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED)
      throw missing_acl_error({{"AlterConfigs"}, topic}, login());
    if (code != RD_KAFKA_RESP_ERR_NO_ERROR)
      throw Failure(fmt::format("Kafka: cannot {}: {}", doing, rd_kafka_err2str(code)));
  }
}

Admin::Options Admin::options_for(rd_kafka_admin_op_t operation, Milliseconds timeout) {
  Options options(rd_kafka_AdminOptions_new(client_->get(), operation));
  rd_kafka_AdminOptions_set_request_timeout(options.get(), static_cast<int>(timeout.count()), nullptr, 0);
  return options;
}

Event Admin::await_result(std::string_view doing) {
  constexpr int slices_between_refreshes = 30;
  for (int slices = 1;; ++slices) {
    check_stop(stop_);
    // Refresh the metadata now and then. If it named no controller, librdkafka waits for one and does not ask
    // again.
    if (slices % slices_between_refreshes == 0) client_->fetch_metadata();
    Event result(rd_kafka_queue_poll(results_.get(), wait_slice.count()));
    if (!result) continue;
    const rd_kafka_resp_err_t code = rd_kafka_event_error(result.get());
    if (code != RD_KAFKA_RESP_ERR_NO_ERROR)
      throw_error(code, doing, rd_kafka_event_error_string(result.get()));
    return result;
  }
}

void Admin::await_missing_count(const std::vector<std::string>& topics, std::size_t count) {
  const auto deadline = Clock::now() + request_timeout;
  while (unlisted(topics).size() != count) {
    if (Clock::now() >= deadline)
      throw_error(RD_KAFKA_RESP_ERR__TIMED_OUT, "see the change to " + topics.front());
    sleep_for(Milliseconds(10), stop_);
  }
}

}  // namespace tailrace::kafka
