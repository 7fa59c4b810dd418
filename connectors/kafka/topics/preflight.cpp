#include "kafka/topics/preflight.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <set>

#include "base/error.h"
#include "base/log.h"
#include "kafka/auth/acl.h"
#include "kafka/client/topic_reader.h"

namespace tailrace::kafka {
namespace {

struct TopicReport {
  std::vector<TopicSpec> to_create;
  Findings findings;
};

std::string create_command(const TopicSpec& topic) {
  std::string command = "kafka-topics.sh --create --topic " + topic.name;
  if (topic.partitions) command += fmt::format(" --partitions {}", *topic.partitions);
  for (const auto& [name, value] : topic.config) command += fmt::format(" --config {}={}", name, value);
  return command;
}

std::optional<Finding> check_cleanup_policy(const TopicLayout& layout, const TopicSpec& wanted,
                                            const std::string& policy) {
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
  if (wanted.name == layout.state_topic() && policy != "compact") {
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

TopicReport check_topics(Admin& admin, const TopicLayout& layout, const std::vector<TopicSpec>& wanted) {
  std::vector<std::string> names;
  names.reserve(wanted.size());
  for (const TopicSpec& topic : wanted) names.push_back(topic.name);
  const std::vector<std::string> missing_list = admin.missing(names);
  const std::set<std::string> missing(missing_list.begin(), missing_list.end());
  std::erase_if(names, [&](const std::string& name) { return missing.contains(name); });
  std::set<std::string> forbidden;
  const auto policies = admin.settings_of(names, {cleanup_policy}, &forbidden);

  TopicReport report;
  for (const TopicSpec& topic : wanted) {
    if (forbidden.contains(topic.name)) {
      const Failure lack = missing_acl_error({{"DescribeConfigs"}, topic.name}, admin.login());
      report.findings.push_back(
          Finding::warning(fmt::format("{}, so its cleanup.policy is not checked", lack.what()), lack.fix()));
    } else if (const auto policy = policies.find(topic.name); policy != policies.end()) {
      if (auto finding = check_cleanup_policy(layout, topic, policy->second.at(cleanup_policy)))
        report.findings.push_back(std::move(*finding));
    } else if (missing.contains(topic.name) && layout.may_create_topics()) {
      report.to_create.push_back(topic);
    } else if (missing.contains(topic.name)) {
      report.findings.push_back(Finding::problem(
          fmt::format("topic {} does not exist, and sink.create_topics is false", topic.name),
          create_command(topic)));
    }
  }
  return report;
}

Findings check_access(const SinkSettings& settings, const std::vector<TopicSpec>& topics,
                      const std::stop_token& stop) {
  const Login login(settings);
  Findings findings = login.check_settings();
  TopicReader reader(settings, stop);
  const auto existing = reader.partition_counts();
  for (const TopicSpec& topic : topics) {
    try {
      if (existing.contains(topic.name)) reader.try_reading(topic.name);
    } catch (const Failure& failure) {
      findings.push_back(Finding::problem(failure.what(), failure.fix()));
    }
  }
  if (login.uses_sasl() || login.uses_tls()) {
    findings.push_back(Finding::ok(
        fmt::format("Kafka admits {}; only `run` can show whether it may write", login.principal())));
  }
  return findings;
}

}  // namespace

Findings preflight(const SinkSettings& settings, const TopicLayout& layout,
                   std::span<const Topic* const> topics, const std::stop_token& stop) {
  std::vector<TopicSpec> wanted = layout.own_topics();
  std::ranges::move(layout.data_topics(topics), std::back_inserter(wanted));
  Admin admin(settings, stop);
  const TopicReport report = check_topics(admin, layout, wanted);
  Findings findings{Finding::ok(
      fmt::format("Kafka answers at {}; {} topic(s) to create", settings.brokers, report.to_create.size()))};
  std::ranges::copy(report.findings, std::back_inserter(findings));
  try {
    admin.validate(report.to_create);
  } catch (const Error& error) {
    findings.push_back(Finding::problem(error.what(), error.fix()));
  }
  std::ranges::move(check_access(settings, wanted, stop), std::back_inserter(findings));
  return findings;
}

void ensure_topics(Admin& admin, const TopicLayout& layout, const std::vector<TopicSpec>& wanted) {
  const TopicReport report = check_topics(admin, layout, wanted);
  heed(report.findings);
  admin.create(report.to_create);
  for (const TopicSpec& topic : report.to_create) log::info("created topic {}", topic.name);
}

}  // namespace tailrace::kafka
