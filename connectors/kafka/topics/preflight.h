#pragma once

#include <span>
#include <stop_token>
#include <vector>

#include "connector/finding.h"
#include "kafka/topics/topic_layout.h"
#include "state/state.h"

// Compares the cluster with what a pipeline needs of it.
namespace tailrace::kafka {

// For `tailrace check`: checks the pipeline's own topics and `topics`, the login, and the right to read. It
// changes nothing, and so cannot try to write.
Findings preflight(const SinkSettings& settings, const TopicLayout& layout,
                   std::span<const Topic* const> topics, const KeyPins& pins, const std::stop_token& stop);

// For a pipeline that runs: checks the topics that exist, and creates the others. Logs warnings, and throws
// Failure for the first problem.
void ensure_topics(Admin& admin, const TopicLayout& layout, const std::vector<TopicSpec>& wanted);

// Makes the control topic again if it was deleted. It holds nothing that a pipeline needs in order to resume.
void restore_control_topic(const SinkSettings& settings, const TopicLayout& layout,
                           const std::stop_token& stop);

}  // namespace tailrace::kafka
