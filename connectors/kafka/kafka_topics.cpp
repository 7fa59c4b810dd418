#include "kafka/kafka_topics.h"

#include <algorithm>

#include "base/clock.h"
#include "base/log.h"
#include "kafka/topic_reader.h"
#include "pipeline/state_codec.h"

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
    Client client(RD_KAFKA_PRODUCER, settings_, {},
                  {{"enable.idempotence", "true"}, {"message.timeout.ms", "20000"}}, stop_);
    rd_kafka_topic_t* const topic = client.topic(control_topic_);
    client.look_up(topic);
    const std::string key = std::string(request_key_prefix) + request.id;
    std::string value = encode_request(request);
    const int produced = rd_kafka_produce(topic, 0, RD_KAFKA_MSG_F_COPY, value.data(), value.size(),
                                          key.data(), key.size(), nullptr);
    return client.await_delivery(control_topic_, produced) + 1;
  }

  std::vector<Request> receive(std::int64_t& read) override {
    TopicReader::Bounds bounds = reader_.bounds(control_topic_, 0);
    if (read <= bounds.end)
      bounds.first = std::max(bounds.first, read);  // Otherwise the topic was made anew.
    std::vector<Request> requests;
    reader_.read(control_topic_, 0, bounds, [&](const StoredRecord& record) {
      if (!record.key || !record.key->starts_with(request_key_prefix) || !record.value) return true;
      try {
        requests.push_back(decode_request(*record.value));
      } catch (const Failure& failure) {
        log::error("a request is passed over: {}", failure.what());
      }
      return true;
    });
    read = bounds.end;
    return requests;
  }

 private:
  const SinkSettings& settings_;
  std::string control_topic_;
  std::stop_token stop_;
  TopicReader reader_;
  std::optional<TopicReader> uncommitted_reader_;
};

}  // namespace

std::unique_ptr<TopicStore> open_topic_store(const SinkSettings& settings, std::string control_topic,
                                             std::stop_token stop) {
  return std::make_unique<KafkaTopics>(settings, std::move(control_topic), std::move(stop));
}

}  // namespace tailrace::kafka
