#pragma once

#include <span>
#include <string>
#include <vector>

#include "config/settings.h"
#include "connector/finding.h"
#include "kafka/admin.h"
#include "model/batch.h"

namespace tailrace::kafka {

// The names and settings of one pipeline's topics.
class TopicLayout {
 public:
  explicit TopicLayout(const Settings& settings);

  const std::string& state_topic() const { return state_topic_; }
  const std::string& control_topic() const { return control_topic_; }
  const std::string& transactional_id() const { return transactional_id_; }

  std::vector<TopicSpec> own_topics() const;
  std::vector<TopicSpec> data_topics(std::span<const Topic* const> topics) const;

  struct Survey {
    std::vector<TopicSpec> to_create;
    Findings findings;
  };

  // Compares the cluster with what is wanted, and changes nothing.
  Survey survey(Admin& admin, const std::vector<TopicSpec>& wanted) const;

  // Creates the missing ones. Throws Failure for the survey's first problem.
  void establish(Admin& admin, const std::vector<TopicSpec>& wanted) const;

 private:
  std::optional<Finding> judge_policy(const TopicSpec& wanted, const std::string& policy) const;

  const Settings& settings_;
  std::string state_topic_;
  std::string control_topic_;
  std::string transactional_id_;
};

}  // namespace tailrace::kafka
