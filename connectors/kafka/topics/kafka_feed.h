#pragma once

#include <memory>
#include <stop_token>

#include "config/settings.h"
#include "connector/record_feed.h"

namespace tailrace::kafka {

// Reads any number of topics through one client, with no consumer group. It notices topics and partitions
// that are added, and topics that are made again. `settings` must outlive the result.
std::unique_ptr<RecordFeed> open_feed(const SinkSettings& settings, std::stop_token stop);

}  // namespace tailrace::kafka
