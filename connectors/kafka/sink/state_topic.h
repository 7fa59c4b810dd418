#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "kafka/client/topic_reader.h"
#include "kafka/sink/producer.h"
#include "state/state.h"

// The state as records of a compacted topic: see docs/stored-formats.md.
namespace tailrace::kafka {

// The last state that the reader can see. It may be behind a writer.
std::optional<State> peek_state(TopicReader& reader, const std::string& topic);

// The last state that was ever committed. The producer has just fenced all others.
std::optional<State> settle_state(Producer& producer, TopicReader& reader, const std::string& topic,
                                  const std::stop_token& stop);

}  // namespace tailrace::kafka
