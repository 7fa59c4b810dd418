#include "kafka/sink/kafka_sink.h"

#include <array>
#include <set>
#include <unordered_set>
#include <utility>

#include "base/failpoint.h"
#include "kafka/sink/producer.h"
#include "kafka/sink/state_topic.h"
#include "kafka/sink/topic_guard.h"
#include "kafka/sink/topic_limits.h"
#include "kafka/topics/kafka_topic_store.h"
#include "kafka/topics/preflight.h"
#include "state/state_documents.h"

namespace tailrace::kafka {
namespace {

class KafkaSink final : public Sink {
 public:
  KafkaSink(const SinkSettings& settings, const TopicLayout& layout,
            std::atomic<std::size_t>& batch_bytes_wanted, const std::stop_token& stop)
      : settings_(settings),
        layout_(layout),
        stop_(stop),
        producer_(settings, layout.transactional_id(), batch_bytes_wanted, stop),
        limits_(producer_, batch_bytes_wanted),
        guard_(settings, stop) {
    producer_.warm_up({layout.state_topic()});
    TopicReader reader(settings, stop);
    stored_ = settle_state(producer_, reader, layout.state_topic(), stop);
    state_writer_.emplace(stored_);
    if (stored_) pins_.load(stored_->key_pins());
    find_place_in_requests(reader);
    producer_.on_wait([this] { guard_.check(); });
  }

  std::optional<State> stored_state() override { return stored_; }

  void prepare(std::span<const Topic* const> topics) override {
    const std::vector<std::string> names = create_and_measure(topics);
    const TopicDescriptions descriptions = guard_.note({names.begin(), names.end()});
    const auto open_topics = [this] { return open_topic_store(settings_, layout_, stop_); };
    for (const Topic* topic : topics) {
      if (!topic->has_rows) continue;
      if (topic->is_chosen) unstored_ids_[topic->name] = descriptions.at(topic->name).id;
      const int partitions = descriptions.at(topic->name).partitions;
      producer_.pin_partitions(topic->name, pins_.pin(topic->name, partitions, open_topics));
    }
    producer_.warm_up(names);
    prepared_.insert(topics.begin(), topics.end());
  }

  void write(const Batch& batch) override {
    const Topic* last = nullptr;
    for (const Record& record : batch.records) {
      if (std::exchange(last, record.topic) == record.topic || !written_.insert(last).second) continue;
      if (!prepared_.contains(last)) prepare({&last, 1});
      guard_.rely_on(last->name);
    }
    if (TAILRACE_SABOTAGE("kafka.drop-records")) return;
    producer_.send(batch);
    if (TAILRACE_SABOTAGE("kafka.commit-each-batch")) producer_.commit();
  }

  void amend(State& state) override {
    pins_.store(state);
    // These topics are made as rows need them, so only the sink knows which one took the records.
    for (const auto& [topic, id] : std::exchange(unstored_ids_, {})) {
      const auto stored = state.key_pins().chosen_topics.find(topic);
      if (stored != state.key_pins().chosen_topics.end() && stored->second.id.empty())
        state.edit_key_pins().chosen_topics.at(topic).id = id;
    }
    if (!control_topic_id_.empty()) state.checkpoint.requests_topic_id = control_topic_id_;
  }

  void commit(const State& state) override {
    if (TAILRACE_SABOTAGE("kafka.records-apart")) producer_.commit();
    for (const auto& [key, value] : state_writer_->writes_for(state))
      producer_.send(layout_.state_topic(), key, value);
    TAILRACE_FAILPOINT("kafka.checkpoint-written");
    // Meanwhile librdkafka adds the partitions to the transaction, which the commit would have to wait for.
    guard_.rely_on(layout_.control_topic());
    guard_.check();
    producer_.commit();
    guard_.end_transaction();
    written_.clear();
  }

  std::optional<Milliseconds> uncommitted_max() const override { return producer_.transaction_timeout() / 2; }

  RecordLimit record_limit(const Topic& topic, Clock::duration age_max) override {
    if (auto limit = limits_.cached(topic.name, age_max)) return std::move(*limit);
    if (limits_.cached(topic.name, Clock::duration::max())) {
      // This does not create the topic. If it was deleted, the next attempt must find it missing, and fill
      // it.
      Admin admin(settings_, stop_);
      limits_.refresh(admin, {topic.name});
    } else {
      create_and_measure(std::array{&topic});
    }
    return limits_.cached(topic.name, Clock::duration::max()).value_or(RecordLimit{});
  }

  const PartitionPins* partition_pins() const override { return &pins_; }

 private:
  // The stored offset means nothing in a control topic that was made again, whose requests are all new.
  void find_place_in_requests(TopicReader& reader) {
    const std::string& topic = layout_.control_topic();
    control_topic_id_ = guard_.note({topic}).at(topic).id;
    if (!stored_ || stored_->checkpoint.requests_read == 0) return;
    Checkpoint& checkpoint = stored_->checkpoint;
    if (is_another_topic(checkpoint.requests_topic_id, control_topic_id_) ||
        checkpoint.requests_read > reader.bounds(topic, 0).end)
      checkpoint.requests_read = 0;
  }

  // Creates the topics that are missing, reads the limits of all, and returns their names. Any thread may
  // call.
  std::vector<std::string> create_and_measure(std::span<const Topic* const> topics) {
    Admin admin(settings_, stop_);
    ensure_topics(admin, layout_, layout_.data_topics(topics));
    std::vector<std::string> names;
    for (const Topic* topic : topics) names.push_back(topic->name);
    limits_.refresh(admin, names);
    return names;
  }

  const SinkSettings& settings_;
  const TopicLayout& layout_;
  std::stop_token stop_;
  Producer producer_;
  TopicLimits limits_;
  TopicGuard guard_;
  PartitionPins pins_;
  std::string control_topic_id_;
  TopicIds unstored_ids_;  // Of chosen topics.
  std::optional<StateDocumentWriter> state_writer_;
  std::optional<State> stored_;
  std::unordered_set<const Topic*> prepared_;
  std::unordered_set<const Topic*> written_;  // In the open transaction.
};

}  // namespace

std::unique_ptr<Sink> open_sink(const SinkSettings& settings, const TopicLayout& layout,
                                std::atomic<std::size_t>& batch_bytes_wanted, const std::stop_token& stop) {
  Admin admin(settings, stop);
  ensure_topics(admin, layout, layout.own_topics());
  return std::make_unique<KafkaSink>(settings, layout, batch_bytes_wanted, stop);
}

}  // namespace tailrace::kafka
