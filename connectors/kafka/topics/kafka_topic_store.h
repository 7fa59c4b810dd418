#pragma once

#include <memory>
#include <stop_token>
#include <string>

#include "config/settings.h"
#include "connector/topic_store.h"

namespace tailrace::kafka {

// Reads topics back, and carries requests. Those are records of the control topic, so they need no open port
// and outlast restarts. `settings` must outlive the result.
std::unique_ptr<TopicStore> open_topic_store(const SinkSettings& settings, std::string control_topic,
                                             std::stop_token stop);

}  // namespace tailrace::kafka
