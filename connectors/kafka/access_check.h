#pragma once

#include <vector>

#include "connector/finding.h"
#include "kafka/admin.h"

namespace tailrace::kafka {

// Judges the login's settings, and tries to read those of the topics that exist. Changes nothing, and so
// cannot try to write.
Findings check_access(const SinkSettings& settings, const std::vector<TopicSpec>& topics,
                      const std::stop_token& stop);

}  // namespace tailrace::kafka
