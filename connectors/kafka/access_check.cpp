#include "kafka/access_check.h"

#include <fmt/core.h>

#include "base/error.h"
#include "kafka/topic_reader.h"

namespace tailrace::kafka {

Findings check_access(const SinkSettings& settings, const std::vector<TopicSpec>& topics,
                      const std::stop_token& stop) {
  const Login login(settings);
  Findings findings = login.judge();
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

}  // namespace tailrace::kafka
