#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "kafka/topic_reader.h"
#include "pipeline/sink.h"

// Liveness: a plain record on the control topic, whatever the pipeline is doing.
namespace tailrace::kafka {

inline constexpr Milliseconds heartbeat_interval{2000};
inline constexpr Milliseconds heartbeat_silence_max = heartbeat_interval * 3;

struct Heartbeat {
  std::string instance;
  std::int64_t time_ms = 0;
  bool stopped = false;  // The instance's last.

  bool operator==(const Heartbeat&) const = default;
};

std::unique_ptr<Presence> start_heartbeat(const SinkSettings& settings, const std::string& topic,
                                          const std::string& instance);

std::optional<Heartbeat> last_heartbeat(TopicReader& reader, const std::string& topic);

}  // namespace tailrace::kafka
