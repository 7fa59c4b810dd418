#include "kafka/topic_layout.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "kafka/acl.h"

namespace tailrace::kafka {
namespace {

const std::string cleanup_policy = "cleanup.policy";
const std::string compaction_lag_min = "min.compaction.lag.ms";
const std::string compaction_lag_max = "max.compaction.lag.ms";

// With no such limit, Kafka keeps superseded records until half of a partition is new, which may be never.
// It refuses a maximum that is below the minimum.
std::string compaction_lag_max_for(const Properties& config) {
  constexpr Milliseconds default_lag = std::chrono::days(7);
  if (const auto given = config.find(compaction_lag_max); given != config.end()) return given->second;
  const auto least = config.find(compaction_lag_min);
  const std::int64_t least_ms =
      least == config.end() ? 0 : parse_integer<std::int64_t>(least->second).value_or(0);
  return std::to_string(std::max<std::int64_t>(default_lag.count(), least_ms));
}

std::string create_command(const TopicSpec& topic) {
  std::string command = "kafka-topics.sh --create --topic " + topic.name;
  if (topic.partitions) command += fmt::format(" --partitions {}", *topic.partitions);
  for (const auto& [name, value] : topic.config) command += fmt::format(" --config {}={}", name, value);
  return command;
}

}  // namespace

TopicLayout::TopicLayout(const Settings& settings)
    : settings_(settings),
      state_topic_("_tailrace." + settings.name),
      control_topic_(state_topic_ + ".control"),
      transactional_id_("tailrace." + settings.name) {}

std::vector<TopicSpec> TopicLayout::own_topics() const {
  // Only closed segments are compacted, so small ones keep these topics short.
  const Properties config{{cleanup_policy, "compact"},
                          {"segment.bytes", "16777216"},
                          {"max.message.bytes", "8388608"},
                          {compaction_lag_min, "0"},
                          {compaction_lag_max, compaction_lag_max_for(settings_.sink.topic_config)}};
  return {{state_topic_, 1, settings_.sink.replication_factor, config},
          {control_topic_, 1, settings_.sink.replication_factor, config}};
}

std::vector<TopicSpec> TopicLayout::data_topics(std::span<const Topic* const> topics) const {
  const SinkSettings& sink = settings_.sink;
  std::vector<TopicSpec> specs;
  for (const Topic* topic : topics) {
    TopicSpec& spec = specs.emplace_back(
        TopicSpec{topic->name, sink.partitions, sink.replication_factor, sink.topic_config});
    spec.takes_null_keys =
        !topic->keyed || (topic->has_rows && settings_.tables.truncate == TruncateMode::event);
    if (spec.takes_null_keys || !topic->has_rows) {
      spec.config[cleanup_policy] = "delete";
    } else {
      spec.config.try_emplace(cleanup_policy, topic->compacted ? "compact" : "delete");
    }
    if (spec.config[cleanup_policy].find("compact") != std::string::npos)
      spec.config[compaction_lag_max] = compaction_lag_max_for(sink.topic_config);
  }
  return specs;
}

TopicLayout::Survey TopicLayout::survey(Admin& admin, const std::vector<TopicSpec>& wanted) const {
  std::vector<std::string> names;
  names.reserve(wanted.size());
  for (const TopicSpec& topic : wanted) names.push_back(topic.name);
  const std::vector<std::string> missing_list = admin.missing(names);
  const std::set<std::string> missing(missing_list.begin(), missing_list.end());
  std::erase_if(names, [&](const std::string& name) { return missing.contains(name); });
  std::set<std::string> forbidden;
  const auto policies = admin.settings_of(names, {cleanup_policy}, &forbidden);

  Survey survey;
  for (const TopicSpec& topic : wanted) {
    if (forbidden.contains(topic.name)) {
      const Failure lack = lack_of({{"DescribeConfigs"}, topic.name}, admin.login());
      survey.findings.push_back(
          Finding::warning(fmt::format("{}, so its cleanup.policy is not checked", lack.what()), lack.fix()));
    } else if (const auto policy = policies.find(topic.name); policy != policies.end()) {
      if (auto finding = judge_policy(topic, policy->second.at(cleanup_policy)))
        survey.findings.push_back(std::move(*finding));
    } else if (missing.contains(topic.name) && settings_.sink.create_topics) {
      survey.to_create.push_back(topic);
    } else if (missing.contains(topic.name)) {
      survey.findings.push_back(Finding::problem(
          fmt::format("topic {} does not exist, and sink.create_topics is false", topic.name),
          create_command(topic)));
    }
  }
  return survey;
}

std::optional<Finding> TopicLayout::judge_policy(const TopicSpec& wanted, const std::string& policy) const {
  const std::string& wanted_policy = wanted.config.at(cleanup_policy);
  const std::string fix = fmt::format("kafka-configs.sh --alter --topic {} --add-config {}={}", wanted.name,
                                      cleanup_policy, wanted_policy);
  const bool compacted = policy.find("compact") != std::string::npos;
  if (wanted.takes_null_keys && compacted) {
    return Finding::problem(
        fmt::format("topic {} is compacted, so it refuses records with no key, which a keyless "
                    "table and tables.truncate: event both need",
                    wanted.name),
        fix);
  }
  if (wanted.name == state_topic_ && policy != "compact") {
    return Finding::problem(
        fmt::format("topic {} has cleanup.policy={}, so retention would delete the stored position",
                    wanted.name, policy),
        fix);
  }
  if (wanted_policy == "compact" && !compacted) {
    return Finding::warning(
        fmt::format("topic {} is not compacted, so retention will delete rows that the table still has",
                    wanted.name),
        fix);
  }
  return std::nullopt;
}

void TopicLayout::establish(Admin& admin, const std::vector<TopicSpec>& wanted) const {
  const Survey found = survey(admin, wanted);
  heed(found.findings);
  admin.create(found.to_create);
  for (const TopicSpec& topic : found.to_create) log::info("created topic {}", topic.name);
}

}  // namespace tailrace::kafka
