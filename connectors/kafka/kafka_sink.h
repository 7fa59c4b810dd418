#pragma once

#include <atomic>
#include <memory>
#include <stop_token>

#include "connector/sink.h"
#include "kafka/topic_layout.h"

namespace tailrace::kafka {

// Records and state go into one Kafka transaction.
std::unique_ptr<Sink> open_sink(const SinkSettings& settings, const TopicLayout& layout,
                                std::atomic<std::size_t>& batch_bytes_wanted, const std::stop_token& stop);

}  // namespace tailrace::kafka
