#include "kafka/client/topic_follower.h"

#include <algorithm>
#include <utility>

#include "base/clock.h"
#include "kafka/client/errors.h"

namespace tailrace::kafka {

TopicFollower::TopicFollower(const SinkSettings& settings, const std::string& topic, std::int64_t from,
                             std::string beat_key, Milliseconds silence_max, std::stop_token stop)
    : beat_key_(std::move(beat_key)),
      silence_max_(silence_max),
      client_(RD_KAFKA_CONSUMER, settings, {},
              {{"enable.partition.eof", "false"},
               {"enable.auto.commit", "false"},
               {"enable.auto.offset.store", "false"},
               {"auto.offset.reset", "error"},
               {"fetch.min.bytes", "1"},
               {"fetch.wait.max.ms", std::to_string(silence_max.count())}},
              std::move(stop)),
      topic_(client_.topic(topic)),
      only_beats_from_(from) {
  client_.fetch_metadata(topic_);
  if (rd_kafka_consume_start(topic_, 0, from) != 0) throw_error(rd_kafka_last_error(), "start to read");
}

TopicFollower::~TopicFollower() {
  rd_kafka_consume_stop(topic_, 0);
}

TopicFollower::News TopicFollower::look(std::int64_t& read) {
  while (const Owned<rd_kafka_message_t, rd_kafka_message_destroy> message{rd_kafka_consume(topic_, 0, 0)}) {
    if (message->err != RD_KAFKA_RESP_ERR_NO_ERROR) return News::unknown;
    heard_at_ = Clock::now();
    end_ = message->offset + 1;
    if (std::string_view(static_cast<const char*>(message->key), message->key_len) != beat_key_)
      only_beats_from_ = end_;
  }
  if (read < only_beats_from_) return News::some;
  read = std::max(read, end_);
  return Clock::now() - heard_at_ > silence_max_ ? News::unknown : News::none;
}

}  // namespace tailrace::kafka
