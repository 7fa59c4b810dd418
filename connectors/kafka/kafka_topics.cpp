#include "kafka/kafka_topics.h"

#include <algorithm>
#include <utility>

#include "base/clock.h"
#include "base/log.h"
#include "kafka/topic_reader.h"
#include "state/state_codec.h"

namespace tailrace::kafka {
namespace {

constexpr std::string_view request_key_prefix = "request/";

class KafkaTopics final : public TopicStore {
 public:
  KafkaTopics(const SinkSettings& settings, std::string control_topic, std::stop_token stop)
      : settings_(settings),
        control_topic_(std::move(control_topic)),
        stop_(std::move(stop)),
        reader_(settings, stop_) {}

  std::set<std::string> names() override {
    std::set<std::string> names;
    for (const auto& [name, count] : reader_.partition_counts()) names.insert(name);
    return names;
  }

  Offsets readable_ends(const std::string& topic) override {
    Offsets ends(reader_.partition_count(topic));
    for (int partition = 0; partition < std::ssize(ends); ++partition)
      ends[partition] = reader_.bounds(topic, partition).end;
    return ends;
  }

  Offsets settled_ends(const std::string& topic) override {
    if (!uncommitted_reader_) uncommitted_reader_.emplace(settings_, stop_, false);
    Offsets ends(reader_.partition_count(topic));
    for (int partition = 0; partition < std::ssize(ends); ++partition) {
      // A commit returns before its markers are written, but after its records are.
      const std::int64_t written = uncommitted_reader_->bounds(topic, partition).end;
      for (Milliseconds pause{1};; pause = std::min(pause * 2, wait_slice)) {
        ends[partition] = reader_.bounds(topic, partition).end;
        if (ends[partition] >= written) break;
        sleep_for(pause, stop_);
      }
    }
    return ends;
  }

  void read(const std::string& topic, int partition, std::int64_t from, std::int64_t to,
            const Visitor& visit) override {
    if (from >= to) return;
    const std::int64_t first = std::max(from, reader_.bounds(topic, partition).first);
    reader_.read(topic, partition, {first, to}, [&](const StoredRecord& record) {
      return !record.key || visit({partition, record.offset, *record.key, record.value});
    });
  }

  int partition_of(std::string_view key, std::size_t partition_count) const override {
    return rd_kafka_msg_partitioner_murmur2(nullptr, key.data(), key.size(),
                                            static_cast<std::int32_t>(partition_count), nullptr, nullptr);
  }

  std::int64_t send(const Request& request) override {
    constexpr Milliseconds timeout{20'000};
    return write_control({std::string(request_key_prefix) + request.id}, encode_request(request), timeout) +
           1;
  }

  // The caller has committed the requests before `read`, so this erases them.
  std::vector<Request> receive(std::int64_t& read) override {
    erase_taken_requests();
    TopicReader::Bounds bounds = reader_.bounds(control_topic_, 0);
    if (read > bounds.end) read = 0;  // The topic was made anew.
    // The first call also looks for requests that an earlier process took and did not get to erase.
    if (std::exchange(has_received_, true)) bounds.first = std::max(bounds.first, read);
    std::vector<Request> requests;
    reader_.read(control_topic_, 0, bounds, [&](const StoredRecord& record) {
      if (!record.key || !record.key->starts_with(request_key_prefix)) return true;
      if (!record.value) {
        taken_keys_.erase(std::string(*record.key));
        return true;
      }
      taken_keys_.emplace(*record.key);
      try {
        if (record.offset >= read) requests.push_back(decode_request(*record.value));
      } catch (const Failure& failure) {
        log::error("a request is passed over: {}", failure.what());
      }
      return true;
    });
    read = bounds.end;
    return requests;
  }

 private:
  // Each request has a key of its own, so without a tombstone compaction would keep its condition for ever.
  void erase_taken_requests() {
    constexpr Milliseconds timeout{4000};
    if (taken_keys_.empty()) return;
    try {
      write_control(std::exchange(taken_keys_, {}), std::nullopt, timeout);
    } catch (const Error& error) {
      log::warning("old requests stay in topic {} until the next start: {}", control_topic_, error.what());
    }
  }

  // Writes the value under each key, and returns the last offset.
  std::int64_t write_control(const std::set<std::string>& keys, std::optional<std::string> value,
                             Milliseconds timeout) {
    Client client(RD_KAFKA_PRODUCER, settings_, {},
                  {{"enable.idempotence", "true"},
                   {"linger.ms", "0"},
                   {"message.timeout.ms", std::to_string(timeout.count())}},
                  stop_);
    rd_kafka_topic_t* const topic = client.topic(control_topic_);
    client.look_up(topic);
    std::int64_t offset = 0;
    for (const std::string& key : keys) {
      const int produced = rd_kafka_produce(topic, 0, RD_KAFKA_MSG_F_COPY, value ? value->data() : nullptr,
                                            value ? value->size() : 0, key.data(), key.size(), nullptr);
      offset = client.await_delivery(control_topic_, produced);
    }
    return offset;
  }

  const SinkSettings& settings_;
  std::string control_topic_;
  std::stop_token stop_;
  TopicReader reader_;
  std::optional<TopicReader> uncommitted_reader_;
  bool has_received_ = false;
  std::set<std::string> taken_keys_;  // Of requests that were received and have no tombstone yet.
};

}  // namespace

std::unique_ptr<TopicStore> open_topic_store(const SinkSettings& settings, std::string control_topic,
                                             std::stop_token stop) {
  return std::make_unique<KafkaTopics>(settings, std::move(control_topic), std::move(stop));
}

}  // namespace tailrace::kafka
