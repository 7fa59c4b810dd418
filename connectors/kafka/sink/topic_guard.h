#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/clock.h"
#include "kafka/client/admin.h"
#include "kafka/client/topic_spotter.h"

namespace tailrace::kafka {

// Ends an attempt whose producer is writing to a topic that was deleted or made again. librdkafka knows a
// topic by its name, so it would wait for one that is gone, and spread keys over the new one as over the old.
// For one thread at a time.
class TopicGuard {
 public:
  // `settings` must outlive it.
  TopicGuard(const SinkSettings& settings, std::stop_token stop)
      : settings_(settings), stop_(std::move(stop)) {}

  // Describes topics that have just been found or made, and notes their ids. Throws Outage if one had
  // another.
  TopicDescriptions note(const std::set<std::string>& topics);

  // The open transaction relies on this topic.
  void rely_on(const std::string& topic) { relied_on_.insert(topic); }
  void end_transaction();

  // Throws Outage if a topic that is relied on is no longer the one that was noted. It asks the brokers at
  // most five times a second, and does without an answer that is slow, so it may miss that.
  void check();

 private:
  Admin& admin();

  const SinkSettings& settings_;
  std::stop_token stop_;
  std::optional<Admin> admin_;  // Only in a transaction that has noted topics.
  TopicSpotter spotter_{settings_, stop_};
  std::map<std::string, std::string> ids_;
  std::set<std::string> relied_on_;
  Clock::time_point next_check_;
};

}  // namespace tailrace::kafka
