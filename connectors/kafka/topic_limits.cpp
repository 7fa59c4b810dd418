#include "kafka/topic_limits.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "base/text.h"

namespace tailrace::kafka {
namespace {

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

void TopicLimits::learn(Admin& admin, const std::vector<std::string>& topics) {
  const auto settings = admin.setting_of(topics, "max.message.bytes");
  const std::string of_producer =
      "message.max.bytes and queue.buffering.max.kbytes under sink.properties, which now allow " +
      describe_bytes(producer_bytes_);

  const std::scoped_lock lock(mutex_);
  std::size_t smallest = std::numeric_limits<std::size_t>::max();
  std::string strictest;
  for (const std::string& topic : topics) {
    const auto found = settings.find(topic);
    const auto bytes = found == settings.end() ? std::nullopt : parse_integer<std::size_t>(found->second);
    RecordLimit limit{usable(producer_bytes_), of_producer};
    if (bytes && *bytes < producer_bytes_) {
      limit = {usable(*bytes),
               fmt::format("the topic's limit (kafka-configs.sh --alter --topic {} --add-config "
                           "max.message.bytes=N), and past {} also message.max.bytes and "
                           "queue.buffering.max.kbytes under sink.properties",
                           topic, describe_bytes(producer_bytes_))};
    }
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

std::optional<RecordLimit> TopicLimits::known(const std::string& topic, Clock::duration age_max) const {
  const std::scoped_lock lock(mutex_);
  const auto found = entries_.find(topic);
  if (found == entries_.end() || Clock::now() - found->second.learnt_at > age_max) return std::nullopt;
  return found->second.limit;
}

}  // namespace tailrace::kafka
