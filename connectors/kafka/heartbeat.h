#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "connector/sink.h"
#include "kafka/topic_reader.h"

// Liveness: a plain record on the control topic, whatever the pipeline is doing.
namespace tailrace::kafka {

inline constexpr Milliseconds heartbeat_interval{2000};
inline constexpr Milliseconds heartbeat_silence_max = heartbeat_interval * 3;
// Longer, since a needless takeover costs more than a command that is refused.
inline constexpr Milliseconds takeover_silence = heartbeat_interval * 5;

struct Heartbeat {
  std::string instance;
  std::int64_t time_ms = 0;
  bool stopped = false;  // The instance's last.
};

// Returns once the brokers have the first beat: an instance that cannot be heard would be replaced for ever.
std::unique_ptr<Presence> start_heartbeat(const SinkSettings& settings, const std::string& topic,
                                          const std::string& instance, const std::stop_token& stop);

// Returns once the topic has taken a record, and so would have shown any earlier beat. Throws Outage.
void probe_topic(const SinkSettings& settings, const std::string& topic, const std::stop_token& stop);

class HeartbeatListener {
 public:
  HeartbeatListener(const SinkSettings& settings, std::string topic, std::stop_token stop);

  // The last beat that was there at the start, or that listen() heard.
  const std::optional<Heartbeat>& last() const { return last_; }

  // Waits a moment, and returns whether a beat came.
  bool listen();

  // Since the last beat or the start. Time in which this process was deaf itself does not count.
  Clock::duration silence() const { return silence_; }

 private:
  std::string topic_;
  std::stop_token stop_;
  TopicReader reader_;
  std::int64_t read_;
  std::optional<Heartbeat> last_;
  Clock::duration silence_{};
};

}  // namespace tailrace::kafka
