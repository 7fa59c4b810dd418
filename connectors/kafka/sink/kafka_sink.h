#pragma once

#include <atomic>
#include <memory>
#include <stop_token>

#include "connector/sink.h"
#include "kafka/topics/topic_layout.h"

namespace tailrace::kafka {

// Opens a sink that puts records and state into one Kafka transaction. The references must outlive it.
std::unique_ptr<Sink> open_sink(const SinkSettings& settings, const TopicLayout& layout,
                                std::atomic<std::size_t>& batch_bytes_wanted, const std::stop_token& stop);

}  // namespace tailrace::kafka
