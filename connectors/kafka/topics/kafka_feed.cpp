#include "kafka/topics/kafka_feed.h"

#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <utility>

#include "base/log.h"
#include "connector/topic_store.h"
#include "kafka/auth/acl.h"
#include "kafka/client/admin.h"
#include "kafka/client/errors.h"

namespace tailrace::kafka {
namespace {

using FeedMessage = Owned<rd_kafka_message_t, rd_kafka_message_destroy>;

// A client whose partitions all feed one queue, so that one request to each broker fetches them all.
class FeedConsumer {
 public:
  FeedConsumer(const SinkSettings& settings, std::stop_token stop)
      : client_(RD_KAFKA_CONSUMER, settings, {},
                {{"isolation.level", "read_committed"},
                 {"enable.partition.eof", "false"},
                 {"enable.auto.commit", "false"},
                 {"enable.auto.offset.store", "false"},
                 {"auto.offset.reset", "error"},
                 {"check.crcs", "true"},
                 {"fetch.wait.max.ms", "100"},
                 {"fetch.error.backoff.ms", "100"},
                 {"fetch.queue.backoff.ms", "5"},
                 {"max.partition.fetch.bytes", "524288"},
                 {"fetch.max.bytes", "2097152"},
                 {"queued.max.messages.kbytes", "16384"}},
                std::move(stop)),
        queue_(rd_kafka_queue_new(client_.get())) {}
  FeedConsumer(const FeedConsumer&) = delete;
  FeedConsumer& operator=(const FeedConsumer&) = delete;
  ~FeedConsumer() {
    for (const auto& [topic, partition] : started_) rd_kafka_consume_stop(topic, partition);
  }

  Client& client() { return client_; }

  void start(const std::string& name, int partition, std::int64_t offset) {
    rd_kafka_topic_t* const topic = client_.topic(name);
    if (rd_kafka_consume_start_queue(topic, partition, offset, queue_.get()) != 0)
      throw_error(rd_kafka_last_error(), "start to read topic " + name);
    started_.emplace_back(topic, partition);
  }

  FeedMessage next(Milliseconds wait) {
    return FeedMessage(rd_kafka_consume_queue(queue_.get(), static_cast<int>(wait.count())));
  }

 private:
  Client client_;
  Queue queue_;
  std::vector<std::pair<rd_kafka_topic_t*, int>> started_;
};

std::optional<std::string_view> bytes_at(const void* data, std::size_t size) {
  if (data == nullptr) return std::nullopt;
  return std::string_view(static_cast<const char*>(data), size);
}

class KafkaFeed final : public RecordFeed {
 public:
  KafkaFeed(const SinkSettings& settings, std::stop_token stop)
      : settings_(settings), stop_(std::move(stop)), admin_(settings, stop_) {}

  void follow(TopicChoice wants, bool from_start) override {
    wants_ = std::move(wants);
    const std::int64_t begun_at_ms = wall_time_ms();
    if (!from_start) {
      old_topics_ = admin_.partition_counts();
      old_topics_start_ = RD_KAFKA_OFFSET_END;
    }
    look();
    old_topics_start_ = begun_at_ms;
  }

  const FeedRecord* next(Milliseconds wait) override {
    message_.reset();
    if (Clock::now() >= look_at_) look_despite_outage();
    message_ = consumer_->next(wait);
    if (!message_) return nullptr;
    if (message_->err != RD_KAFKA_RESP_ERR_NO_ERROR) {
      note_error(*message_);
      return nullptr;
    }
    partition_of(*message_).offset = message_->offset + 1;
    record_.topic = rd_kafka_topic_name(message_->rkt);
    record_.partition = message_->partition;
    record_.offset = message_->offset;
    record_.time_ms = std::max<std::int64_t>(rd_kafka_message_timestamp(message_.get(), nullptr), 0);
    record_.key = bytes_at(message_->key, message_->key_len);
    record_.value = bytes_at(message_->payload, message_->len);
    take_headers();
    return &record_;
  }

 private:
  struct Partition {
    std::int64_t from = RD_KAFKA_OFFSET_BEGINNING;  // One of the two ends, or a time.
    std::optional<std::int64_t> offset;             // The next to read, once `from` has been looked up.
    bool is_started = false;
  };

  struct Followed {
    std::string id;
    std::vector<Partition> partitions;
    bool is_missing = false;
  };

  Partition& partition_of(const rd_kafka_message_t& message) {
    return followed_.find(std::string_view(rd_kafka_topic_name(message.rkt)))
        ->second.partitions.at(message.partition);
  }

  void take_headers() {
    record_.headers.clear();
    rd_kafka_headers_t* headers = nullptr;
    if (rd_kafka_message_headers(message_.get(), &headers) != RD_KAFKA_RESP_ERR_NO_ERROR) return;
    for (std::size_t i = 0; i < rd_kafka_header_cnt(headers); ++i) {
      const char* name = nullptr;
      const void* value = nullptr;
      std::size_t size = 0;
      rd_kafka_header_get_all(headers, i, &name, &value, &size);
      record_.headers.push_back({name, bytes_at(value, size)});
    }
  }

  void note_error(const rd_kafka_message_t& message) {
    const std::string topic = message.rkt == nullptr ? "" : rd_kafka_topic_name(message.rkt);
    switch (message.err) {
      case RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED:
        throw missing_acl_error({{"Read"}, topic}, admin_.login());
      case RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET:
        // Retention has passed the reader, or the topic was made again.
        log::warning("topic {} no longer has the next record of partition {}, which is read from its start",
                     topic, message.partition);
        partition_of(message) = {};
        needs_new_consumer_ = true;
        look_at_ = std::min(look_at_, Clock::now() + wait_slice);
        break;
      case RD_KAFKA_RESP_ERR__BAD_MSG:
      case RD_KAFKA_RESP_ERR__BAD_COMPRESSION:
      case RD_KAFKA_RESP_ERR__NOT_IMPLEMENTED:
        throw_error(message.err, "read topic " + topic, rd_kafka_message_errstr(&message));
      default:
        // librdkafka tries again by itself, and a later look finds a topic that was made again.
        log::debug("topic {}: {}", topic, rd_kafka_message_errstr(&message));
    }
  }

  void look_despite_outage() {
    try {
      look();
      if (std::exchange(is_cut_off_, false)) log::info("Kafka answers again");
    } catch (const Outage& outage) {
      if (!std::exchange(is_cut_off_, true)) log::warning("{}; waiting for it", outage.what());
      look_at_ = Clock::now() + std::chrono::seconds(1);
    }
  }

  // Two requests, however many topics there are.
  void look() {
    const auto began = Clock::now();
    std::set<std::string> names;
    for (const auto& [name, topic] : followed_) names.insert(name);
    for (const auto& [name, count] : admin_.partition_counts()) {
      if (!names.contains(name) && wants_(name)) names.insert(name);
    }
    // A cluster with very many topics is listed less often.
    constexpr int rest_factor = 20;
    const Clock::duration rest = std::clamp<Clock::duration>(
        (Clock::now() - began) * rest_factor, std::chrono::seconds(1), std::chrono::seconds(5));
    constexpr Milliseconds timeout{10'000};
    const TopicDescriptions described = names.empty() ? TopicDescriptions() : admin_.describe(names, timeout);
    forget_replaced(described);
    for (const auto& [name, description] : described) add_partitions(name, description);

    if (std::exchange(needs_new_consumer_, false)) {
      consumer_.emplace(settings_, stop_);
      for (auto& [name, topic] : followed_) {
        for (Partition& partition : topic.partitions) partition.is_started = false;
      }
    }
    start_partitions();
    look_at_ = Clock::now() + rest;
  }

  // A topic that is missing keeps its offsets, since a broker that has just started may not know of it yet.
  void forget_replaced(const TopicDescriptions& described) {
    for (auto& [name, topic] : followed_) {
      const auto now = described.find(name);
      topic.is_missing = now == described.end();
      if (topic.is_missing || !is_another_topic(now->second.id, topic.id)) continue;
      log::warning("topic {} was made again, and is read from its start", name);
      old_topics_.erase(name);
      topic = {now->second.id};
      needs_new_consumer_ = true;
    }
  }

  // All that a partition holds is new, unless it was there when the feed began.
  void add_partitions(const std::string& name, const TopicDescription& description) {
    Followed& topic = followed_.try_emplace(name, Followed{description.id}).first->second;
    const auto old = old_topics_.find(name);
    while (std::ssize(topic.partitions) < description.partitions) {
      const bool is_old = old != old_topics_.end() && std::ssize(topic.partitions) < old->second;
      topic.partitions.push_back({.from = is_old ? old_topics_start_ : RD_KAFKA_OFFSET_BEGINNING});
    }
  }

  void start_partitions() {
    const auto is_started = [](const auto& entry) {
      return entry.second.is_missing || std::ranges::all_of(entry.second.partitions, &Partition::is_started);
    };
    if (std::ranges::all_of(followed_, is_started)) return;
    consumer_->client().fetch_metadata();  // Otherwise it would ask for each topic's leaders apart.
    look_up_offsets();
    for (auto& [name, topic] : followed_) {
      if (topic.is_missing) continue;
      for (int index = 0; index < std::ssize(topic.partitions); ++index) {
        Partition& partition = topic.partitions[index];
        if (!std::exchange(partition.is_started, true)) consumer_->start(name, index, *partition.offset);
      }
    }
  }

  void look_up_offsets() {
    const Owned<rd_kafka_topic_partition_list_t, rd_kafka_topic_partition_list_destroy> list(
        rd_kafka_topic_partition_list_new(0));
    for (const auto& [name, topic] : followed_) {
      if (topic.is_missing) continue;
      for (int index = 0; index < std::ssize(topic.partitions); ++index) {
        if (!topic.partitions[index].offset)
          rd_kafka_topic_partition_list_add(list.get(), name.c_str(), index);
      }
    }
    if (list->cnt == 0) return;
    const std::span entries(list->elems, list->cnt);
    const auto partition_for = [&](const rd_kafka_topic_partition_t& entry) -> Partition& {
      return followed_.at(entry.topic).partitions.at(entry.partition);
    };
    bool is_retry = false;
    consumer_->client().ask("find where the topics end", [&](int timeout_ms) {
      if (std::exchange(is_retry, true)) consumer_->client().fetch_metadata();
      for (rd_kafka_topic_partition_t& entry : entries) entry.offset = partition_for(entry).from;
      rd_kafka_resp_err_t code =
          rd_kafka_offsets_for_times(consumer_->client().get(), list.get(), timeout_ms);
      for (const rd_kafka_topic_partition_t& entry : entries) {
        if (entry.err == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED)
          throw missing_acl_error({{"Read"}, entry.topic}, admin_.login());
        if (code == RD_KAFKA_RESP_ERR_NO_ERROR) code = entry.err;
      }
      // A broker may not know yet of a topic that was just made, so have ask() try again.
      const bool too_early =
          code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART || code == RD_KAFKA_RESP_ERR__UNKNOWN_PARTITION;
      return too_early ? RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE : code;
    });
    for (const rd_kafka_topic_partition_t& entry : entries) partition_for(entry).offset = entry.offset;
  }

  const SinkSettings& settings_;
  std::stop_token stop_;
  Admin admin_;
  TopicChoice wants_;

  // The partition counts of the topics whose earlier records are not wanted, and where to begin in those.
  std::map<std::string, int> old_topics_;
  std::int64_t old_topics_start_ = RD_KAFKA_OFFSET_BEGINNING;
  std::map<std::string, Followed, std::less<>> followed_;
  Clock::time_point look_at_;
  bool is_cut_off_ = false;

  // A client remembers a deleted topic's leaders and epochs, so a new one takes over at the same offsets.
  bool needs_new_consumer_ = true;
  std::optional<FeedConsumer> consumer_;
  FeedMessage message_;
  FeedRecord record_;
};

}  // namespace

std::unique_ptr<RecordFeed> open_feed(const SinkSettings& settings, std::stop_token stop) {
  return std::make_unique<KafkaFeed>(settings, std::move(stop));
}

}  // namespace tailrace::kafka
