#include "kafka/sink/topic_limits.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "base/text.h"
#include "kafka/topics/topic_layout.h"

namespace tailrace::kafka {
namespace {

const std::string message_bytes_max = "max.message.bytes";
const std::string segment_bytes = "segment.bytes";
const std::string time_type = "message.timestamp.type";
const std::string time_ahead_max = "message.timestamp.after.max.ms";
const std::string time_behind_max = "message.timestamp.before.max.ms";
const std::string time_difference_max = "message.timestamp.difference.max.ms";
constexpr std::int64_t no_limit = std::numeric_limits<std::int64_t>::max();

std::optional<std::int64_t> number_in(const Properties& config, const std::string& name) {
  const auto found = config.find(name);
  return found == config.end() ? std::nullopt : parse_integer<std::int64_t>(found->second);
}

std::string describe_setting(const std::string& topic, const std::string& name) {
  return fmt::format("the topic's limit ({})", alter_command(topic, name, "N"));
}

// Before Kafka 4, one setting covers both directions, unless the direction's own is set. A broker that
// stamps records itself does not look at their times.
RecordLimit::TimeSpan time_span(const std::string& topic, const Properties& config, const std::string& own) {
  if (const auto type = config.find(time_type); type != config.end() && type->second == "LogAppendTime")
    return {};
  const std::string& name = number_in(config, own).value_or(no_limit) == no_limit ? time_difference_max : own;
  return {number_in(config, name).value_or(no_limit), describe_setting(topic, name)};
}

// Leaves room for the framing of a batch, and for data that compression makes longer.
std::size_t usable(std::size_t bytes) {
  return bytes - std::min(bytes, 256 + bytes / 256);
}

}  // namespace

TopicLimits::TopicLimits(const Producer& producer, std::atomic<std::size_t>& batch_bytes_wanted)
    : producer_bytes_(std::min(producer.number("message.max.bytes"),
                               producer.number("queue.buffering.max.kbytes") * 1024)),
      batch_bytes_(std::min(producer.number("batch.size"), producer.number("message.max.bytes"))),
      batch_bytes_wanted_(batch_bytes_wanted) {}

void TopicLimits::refresh(Admin& admin, const std::vector<std::string>& topics) {
  auto settings = admin.settings_of(topics, {message_bytes_max, segment_bytes, time_type, time_ahead_max,
                                             time_behind_max, time_difference_max});
  const auto partitions = admin.partition_counts();
  const std::string of_producer =
      "message.max.bytes and queue.buffering.max.kbytes under sink.properties, which now allow " +
      describe_bytes(producer_bytes_);

  const Lock lock(mutex_);
  std::size_t smallest = std::numeric_limits<std::size_t>::max();
  std::string strictest;
  for (const std::string& topic : topics) {
    const Properties& config = settings[topic];
    // A batch must also fit in one segment.
    const bool segment_is_smaller = number_in(config, segment_bytes).value_or(no_limit) <
                                    number_in(config, message_bytes_max).value_or(no_limit);
    const std::string& size_setting = segment_is_smaller ? segment_bytes : message_bytes_max;
    const std::optional<std::size_t> bytes = number_in(config, size_setting);
    RecordLimit limit{usable(producer_bytes_), of_producer};
    if (bytes && *bytes < producer_bytes_) {
      limit = {usable(*bytes),
               fmt::format("{}, and past {} also message.max.bytes and "
                           "queue.buffering.max.kbytes under sink.properties",
                           describe_setting(topic, size_setting), describe_bytes(producer_bytes_))};
    }
    limit.ahead = time_span(topic, config, time_ahead_max);
    limit.behind = time_span(topic, config, time_behind_max);
    // Leave a margin, since a record grows older on its way to the broker.
    constexpr std::int64_t transit_ms_max = 60'000;
    limit.behind.ms -= std::min(limit.behind.ms / 10, transit_ms_max);
    if (const auto count = partitions.find(topic); count != partitions.end())
      limit.partitions = count->second;
    if (bytes && std::max<std::size_t>(usable(*bytes), 1) < smallest) {
      smallest = std::max<std::size_t>(usable(*bytes), 1);
      strictest = topic;
    }
    entries_[topic] = {std::move(limit), Clock::now()};
  }
  if (smallest >= batch_bytes_) return;
  batch_bytes_wanted_ = smallest;
  throw Outage(fmt::format("Kafka: topic {} needs batches of at most {} bytes", strictest, smallest));
}

std::optional<RecordLimit> TopicLimits::cached(const std::string& topic, Clock::duration age_max) const {
  const Lock lock(mutex_);
  const auto found = entries_.find(topic);
  if (found == entries_.end() || Clock::now() - found->second.read_at > age_max) return std::nullopt;
  return found->second.limit;
}

}  // namespace tailrace::kafka
