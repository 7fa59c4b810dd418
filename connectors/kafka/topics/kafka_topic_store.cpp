#include "kafka/topics/kafka_topic_store.h"

#include <algorithm>
#include <array>
#include <functional>
#include <utility>

#include "base/clock.h"
#include "base/log.h"
#include "connector/liveness.h"
#include "kafka/client/admin.h"
#include "kafka/client/topic_follower.h"
#include "kafka/client/topic_reader.h"
#include "kafka/client/topic_spotter.h"
#include "kafka/client/topic_writer.h"
#include "kafka/topics/preflight.h"
#include "state/state_codec.h"

namespace tailrace::kafka {
namespace {

constexpr std::string_view request_key_prefix = "request/";

// Where to begin looking for requests that an earlier process took and did not get to erase. Brokers may
// keep months of heartbeats, so it goes back only some hours' worth. The pipeline stores `read` more often
// than that: if it is further behind, an earlier release stored it, which may have left requests anywhere.
std::int64_t start_of_search(std::int64_t read, std::int64_t end) {
  constexpr std::int64_t recent = 10'000;
  return end - read > recent ? 0 : read - recent;
}

class KafkaTopicStore final : public TopicStore {
 public:
  KafkaTopicStore(const SinkSettings& settings, const TopicLayout& layout, std::stop_token stop)
      : settings_(settings), layout_(layout), stop_(std::move(stop)) {}

  std::set<std::string> names() override {
    std::set<std::string> names;
    for (const auto& [name, count] : reader().partition_counts()) names.insert(name);
    return names;
  }

  TopicIds ids(const std::set<std::string>& topics) override {
    constexpr Milliseconds timeout{10'000};
    TopicIds ids;
    std::optional<TopicDescriptions> found = spotter_.describe(topics);
    if (!found) found = admin().describe(topics, timeout);
    for (auto& [name, description] : *found) ids[name] = std::move(description.id);
    return ids;
  }

  bool is_compacted(const std::string& topic) override {
    return policy_of(topic).find("compact") != std::string::npos;
  }

  void compact(const std::string& topic) override {
    const Topic table_topic{topic};
    const TopicSpec wanted = layout_.data_topics(std::array{&table_topic}).front();
    if (wanted.config.at(cleanup_policy) != "compact" || policy_of(topic) != "delete") return;
    try {
      admin().alter(topic, {{cleanup_policy, "compact"}});
      log::info("topic {} is compacted from now on", topic);
    } catch (const Failure& failure) {
      log::warning("topic {} stays uncompacted: {}; fix: {}", topic, failure.what(),
                   alter_command(topic, cleanup_policy, "compact"));
      return;
    }
    try {
      admin().alter(topic, {{compaction_lag_max, wanted.all_settings().at(compaction_lag_max)}});
    } catch (const Failure& failure) {
      log::warning("topic {} keeps its {}: {}", topic, compaction_lag_max, failure.what());
    }
  }

  Offsets readable_ends(const std::string& topic) override {
    return reader().ends(topic, reader().partition_count(topic));
  }

  Offsets settled_ends(const std::string& topic) override {
    if (!uncommitted_reader_) uncommitted_reader_.emplace(settings_, stop_, false);
    // A commit returns once its records are written, and before its markers are. So wait until the committed
    // ends have passed the records.
    const Offsets written = uncommitted_reader_->ends(topic, reader().partition_count(topic));
    for (Milliseconds pause{1};; pause = std::min(pause * 2, wait_slice)) {
      Offsets ends = reader().ends(topic, written.size());
      if (std::ranges::equal(ends, written, std::greater_equal())) return ends;
      sleep_for(pause, stop_);
    }
  }

  std::set<std::string> filled_among(std::set<std::string> topics) override {
    if (topics.empty()) return topics;
    std::map<std::string, int> listed = reader().partition_counts();
    std::erase_if(listed, [&](const auto& entry) { return topics.erase(entry.first) == 0; });
    // Those that are left do not exist, or an ACL hides them.
    std::set<std::string> filled = TopicStore::filled_among(std::move(topics));
    for (const auto& [topic, end] : reader().highest_ends(listed)) {
      if (end > 0) filled.insert(topic);
    }
    return filled;
  }

  void read(const std::string& topic, int partition, std::int64_t from, std::int64_t to,
            const Visitor& visit) override {
    if (from >= to) return;
    const std::int64_t first = std::max(from, reader().first_offset(topic, partition));
    reader().read(topic, partition, {first, to}, [&](const StoredRecord& record) {
      const auto header = [&record](std::string_view name) { return record.header(name); };
      return !record.key || visit({.partition = partition,
                                   .offset = record.offset,
                                   .key = *record.key,
                                   .value = record.value,
                                   .header = header,
                                   .time_ms = record.time_ms(),
                                   .header_names = [&record] { return record.header_names(); }});
    });
  }

  int partition_of(std::string_view key, std::size_t partition_count) const override {
    return partition_of_key(key, static_cast<int>(partition_count));
  }

  std::int64_t send(const Request& request) override {
    constexpr Milliseconds timeout{20'000};
    const std::string key = std::string(request_key_prefix) + request.id;
    restore_control_topic(settings_, layout_, stop_);
    return open_control_topic(timeout).write(key, encode_request(request), stop_) + 1;
  }

  std::string requests_topic_id() override { return ids({control_topic_})[control_topic_]; }

  // The caller has committed the requests before `read`, so this erases them.
  std::vector<Request> receive(std::int64_t& read) override {
    erase_taken_requests();
    if (is_quiet(read)) {
      // An idle pipeline needs neither their connections nor their threads.
      reader_.reset();
      admin_.reset();
      return {};
    }
    const bool is_first = !std::exchange(has_received_, true);
    TopicReader::Bounds bounds = reader().bounds(control_topic_, 0);
    if (read > bounds.end) throw topic_replaced(control_topic_);
    bounds.first = std::max(bounds.first, is_first ? start_of_search(read, bounds.end) : read);
    std::vector<Request> requests;
    bool has_heartbeat = false;
    reader().read(control_topic_, 0, bounds, [&](const StoredRecord& record) {
      has_heartbeat = has_heartbeat || record.key == heartbeat_key;
      if (!record.key || !record.key->starts_with(request_key_prefix)) return true;
      if (!record.value) {
        taken_keys_.erase(std::string(*record.key));
        // It was taken under a state that has since been lost.
        const std::string_view id = record.key->substr(request_key_prefix.size());
        std::erase_if(requests, [&](const Request& request) { return request.id == id; });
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
    // Only steady heartbeats show that a follower which brings no request is still working.
    if (has_heartbeat && !is_first && !follower_)
      follower_.emplace(settings_, control_topic_, read, heartbeat_key, liveness::heartbeat_interval * 2,
                        stop_);
    return requests;
  }

 private:
  TopicReader& reader() { return reader_ ? *reader_ : reader_.emplace(settings_, stop_); }

  // True if the control topic is known to have had only heartbeats since `read`, which moves past them.
  bool is_quiet(std::int64_t& read) {
    if (!follower_) return false;
    const TopicFollower::News news = follower_->look(read);
    if (news == TopicFollower::News::unknown) follower_.reset();
    return news == TopicFollower::News::none;
  }

  Admin& admin() { return admin_ ? *admin_ : admin_.emplace(settings_, stop_); }

  // Empty if the topic does not exist, or an ACL withholds its settings.
  std::string policy_of(const std::string& topic) {
    if (!admin().exists(topic)) return {};
    return admin().settings_of({topic}, {cleanup_policy})[topic][cleanup_policy];
  }

  // Writes a tombstone for each request that was taken. Each has a key of its own, so compaction would
  // otherwise keep it for ever, with any values in its condition.
  void erase_taken_requests() {
    constexpr Milliseconds timeout{4000};
    if (taken_keys_.empty() || (erase_again_at_ && Clock::now() < *erase_again_at_)) return;
    try {
      TopicWriter writer = open_control_topic(timeout);
      for (const std::string& key : taken_keys_) writer.write(key, std::nullopt, stop_);
      taken_keys_.clear();
    } catch (const Error& error) {
      erase_again_at_ = Clock::now() + std::chrono::minutes(10);
      log::warning("old requests stay in topic {} for now: {}", control_topic_, error.what());
    }
  }

  TopicWriter open_control_topic(Milliseconds timeout) const {
    return {settings_, control_topic_, {.record_life = timeout, .idempotent = true}, stop_};
  }

  const SinkSettings& settings_;
  const TopicLayout& layout_;
  const std::string& control_topic_ = layout_.control_topic();
  std::stop_token stop_;
  std::optional<TopicReader> reader_;
  std::optional<TopicReader> uncommitted_reader_;
  std::optional<TopicFollower> follower_;
  std::optional<Admin> admin_;
  TopicSpotter spotter_{settings_, stop_};
  bool has_received_ = false;
  std::set<std::string> taken_keys_;  // Of requests that were received and have no tombstone yet.
  std::optional<Clock::time_point> erase_again_at_;
};

}  // namespace

std::unique_ptr<TopicStore> open_topic_store(const SinkSettings& settings, const TopicLayout& layout,
                                             std::stop_token stop) {
  return std::make_unique<KafkaTopicStore>(settings, layout, std::move(stop));
}

}  // namespace tailrace::kafka
