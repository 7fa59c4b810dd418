#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "kafka/client/client.h"

namespace tailrace::kafka {

// Keeps a fetch of a topic's partition 0 waiting at its broker, so that looking for new records costs no
// request. For one thread at a time.
class TopicFollower {
 public:
  enum class News : std::uint8_t {
    none,
    some,
    unknown,  // The fetch has failed, or fallen silent. The follower is of no more use.
  };

  // Records with the key `beat_key` are no news, and one is expected within every `silence_max`.
  TopicFollower(const SinkSettings& settings, const std::string& topic, std::int64_t from,
                std::string beat_key, Milliseconds silence_max, std::stop_token stop);
  TopicFollower(const TopicFollower&) = delete;
  TopicFollower& operator=(const TopicFollower&) = delete;
  ~TopicFollower();

  // Whether anything but beats has come at the offset `read` or later. If not, it moves `read` past them. It
  // never waits.
  News look(std::int64_t& read);

 private:
  const std::string beat_key_;
  const Milliseconds silence_max_;
  Client client_;
  rd_kafka_topic_t* const topic_;
  std::int64_t only_beats_from_;  // From this offset up to the next, it has seen nothing else.
  std::int64_t end_ = 0;
  Clock::time_point heard_at_ = Clock::now();
};

}  // namespace tailrace::kafka
