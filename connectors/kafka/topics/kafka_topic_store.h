#pragma once

#include <memory>
#include <stop_token>

#include "config/settings.h"
#include "connector/topic_store.h"
#include "kafka/topics/topic_layout.h"

namespace tailrace::kafka {

// Reads topics back, and carries requests. Those are records of the control topic, so they need no open port
// and outlast restarts. `settings` and `layout` must outlive the result.
std::unique_ptr<TopicStore> open_topic_store(const SinkSettings& settings, const TopicLayout& layout,
                                             std::stop_token stop);

}  // namespace tailrace::kafka
