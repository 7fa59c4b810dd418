#pragma once

#include <span>
#include <string>
#include <vector>

#include "config/settings.h"
#include "kafka/client/admin.h"
#include "model/batch.h"

namespace tailrace::kafka {

inline const std::string heartbeat_key = "heartbeat";  // In the control topic.

inline const std::string cleanup_policy = "cleanup.policy";
inline const std::string compaction_lag_max = "max.compaction.lag.ms";
inline const std::string in_sync_replicas_min = "min.insync.replicas";
inline const std::string unclean_elections = "unclean.leader.election.enable";

// The command that gives a topic this setting.
std::string alter_command(const std::string& topic, const std::string& name, const std::string& value);

// The names and settings of one pipeline's topics.
class TopicLayout {
 public:
  // `settings` must outlive it.
  explicit TopicLayout(const Settings& settings);

  const std::string& state_topic() const { return state_topic_; }
  const std::string& control_topic() const { return control_topic_; }
  const std::string& transactional_id() const { return transactional_id_; }

  std::vector<TopicSpec> own_topics() const;  // The state topic and the control topic.
  std::vector<TopicSpec> data_topics(std::span<const Topic* const> topics) const;

  bool may_create_topics() const { return settings_.sink.create_topics; }

 private:
  const Settings& settings_;
  std::string state_topic_;
  std::string control_topic_;
  std::string transactional_id_;
};

}  // namespace tailrace::kafka
