#include "kafka/client/topic_reader.h"

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include "base/clock.h"
#include "kafka/auth/acl.h"
#include "kafka/client/errors.h"

namespace tailrace::kafka {
namespace {

using PartitionList = Owned<rd_kafka_topic_partition_list_t, rd_kafka_topic_partition_list_destroy>;

// Fetches one partition, from an offset on, for as long as it exists.
class Fetching {
 public:
  Fetching(rd_kafka_topic_t* topic, int partition, std::int64_t offset)
      : topic_(topic), partition_(partition) {
    if (rd_kafka_consume_start(topic, partition, offset) != 0)
      throw_error(rd_kafka_last_error(), "start to read");
  }
  Fetching(const Fetching&) = delete;
  Fetching& operator=(const Fetching&) = delete;
  ~Fetching() {
    for (rd_kafka_message_t* message : unread_) rd_kafka_message_destroy(message);
    rd_kafka_consume_stop(topic_, partition_);
  }

  Owned<rd_kafka_message_t, rd_kafka_message_destroy> next(int wait_ms) {
    if (unread_.empty()) {
      // Each call reads the clock twice and takes several locks, so take many at once. A batch that may wait
      // would wait until it is full.
      const ssize_t count = rd_kafka_consume_batch(topic_, partition_, 0, batch_.data(), batch_.size());
      if (count <= 0) return {rd_kafka_consume(topic_, partition_, wait_ms), {}};
      unread_ = std::span(batch_).first(static_cast<std::size_t>(count));
    }
    return {std::exchange(unread_, unread_.subspan(1)).front(), {}};
  }

 private:
  rd_kafka_topic_t* topic_;
  int partition_;
  std::array<rd_kafka_message_t*, 128> batch_{};
  std::span<rd_kafka_message_t*> unread_;
};

std::optional<std::string_view> view_of(const void* data, std::size_t size) {
  if (data == nullptr) return std::nullopt;
  return std::string_view(static_cast<const char*>(data), size);
}

}  // namespace

const rd_kafka_headers_t* StoredRecord::headers() const {
  if (!parsed_headers &&
      rd_kafka_message_headers(message, &parsed_headers.emplace()) != RD_KAFKA_RESP_ERR_NO_ERROR)
    parsed_headers = nullptr;
  return *parsed_headers;
}

std::optional<std::string_view> StoredRecord::header(std::string_view name) const {
  const void* data = nullptr;
  std::size_t size = 0;
  if (headers() == nullptr || rd_kafka_header_get_last(headers(), std::string(name).c_str(), &data, &size) !=
                                  RD_KAFKA_RESP_ERR_NO_ERROR)
    return std::nullopt;
  return view_of(data, size);
}

std::vector<std::string> StoredRecord::header_names() const {
  std::vector<std::string> names;
  if (headers() == nullptr) return names;
  const char* name = nullptr;
  const void* data = nullptr;
  std::size_t size = 0;
  while (rd_kafka_header_get_all(headers(), names.size(), &name, &data, &size) == RD_KAFKA_RESP_ERR_NO_ERROR)
    names.emplace_back(name);
  return names;
}

std::int64_t StoredRecord::time_ms() const {
  return std::max<std::int64_t>(rd_kafka_message_timestamp(message, nullptr), 0);
}

TopicReader::TopicReader(const SinkSettings& settings, std::stop_token stop, bool committed_only)
    : client_(RD_KAFKA_CONSUMER, settings, {},
              {{"isolation.level", committed_only ? "read_committed" : "read_uncommitted"},
               {"enable.partition.eof", "true"},
               {"enable.auto.commit", "false"},
               {"enable.auto.offset.store", "false"},
               {"auto.offset.reset", "error"},
               {"check.crcs", "true"},
               {"fetch.wait.max.ms", "5"},
               {"fetch.error.backoff.ms", "20"},
               {"fetch.queue.backoff.ms", "5"},
               {"max.partition.fetch.bytes", "524288"},
               {"queued.max.messages.kbytes", "16384"}},
              std::move(stop)) {}

std::size_t TopicReader::partition_count(const std::string& topic) {
  return client_.partition_count(topic);
}

void TopicReader::check_access(rd_kafka_resp_err_t code, const std::string& topic) const {
  if (code == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED)
    throw missing_acl_error({{"Read"}, topic}, client_.login());
}

TopicReader::Bounds TopicReader::bounds(const std::string& topic, int partition) {
  const std::int64_t first = first_offset(topic, partition);
  return {first, offset_of(topic, partition, RD_KAFKA_OFFSET_END)};
}

std::int64_t TopicReader::first_offset(const std::string& topic, int partition) {
  return offset_of(topic, partition, RD_KAFKA_OFFSET_BEGINNING);
}

std::vector<std::int64_t> TopicReader::ends(const std::string& topic, std::size_t count) {
  std::vector<std::int64_t> ends(count);
  if (count == 0) return ends;
  const PartitionList list(rd_kafka_topic_partition_list_new(static_cast<int>(count)));
  rd_kafka_topic_partition_list_add_range(list.get(), topic.c_str(), 0, static_cast<int>(count) - 1);
  find_offsets(*list, RD_KAFKA_OFFSET_END);
  for (const rd_kafka_topic_partition_t& entry : std::span(list->elems, count))
    ends.at(entry.partition) = entry.offset;
  return ends;
}

std::int64_t TopicReader::offset_of(const std::string& topic, int partition, std::int64_t edge) {
  const PartitionList list(rd_kafka_topic_partition_list_new(1));
  rd_kafka_topic_partition_list_add(list.get(), topic.c_str(), partition);
  find_offsets(*list, edge);
  return list->elems->offset;
}

std::map<std::string, std::int64_t> TopicReader::highest_ends(const std::map<std::string, int>& counts) {
  const PartitionList list(rd_kafka_topic_partition_list_new(static_cast<int>(counts.size())));
  for (const auto& [topic, count] : counts)
    rd_kafka_topic_partition_list_add_range(list.get(), topic.c_str(), 0, count - 1);
  if (list->cnt > 0) find_offsets(*list, RD_KAFKA_OFFSET_END);
  std::map<std::string, std::int64_t> ends;
  for (const rd_kafka_topic_partition_t& entry : std::span(list->elems, list->cnt))
    ends[entry.topic] = std::max(ends[entry.topic], entry.offset);
  return ends;
}

// This does not use rd_kafka_query_watermark_offsets, which can outlast its timeout before librdkafka 2.12.
void TopicReader::find_offsets(rd_kafka_topic_partition_list_t& list, std::int64_t edge) {
  const std::span entries(list.elems, list.cnt);
  const std::string first = entries.front().topic;
  const bool is_one_topic = first == entries.back().topic;
  bool is_retry = false;
  client_.ask(is_one_topic ? "find the end of topic " + first : "find the topics' ends", [&](int timeout_ms) {
    // A partition may have a new leader, which librdkafka before 2.10 does not look up by itself.
    if (std::exchange(is_retry, true)) client_.fetch_metadata(is_one_topic ? client_.topic(first) : nullptr);
    for (rd_kafka_topic_partition_t& entry : entries) entry.offset = edge;
    rd_kafka_resp_err_t code = rd_kafka_offsets_for_times(client_.get(), &list, timeout_ms);
    if (is_one_topic) check_access(code, first);
    for (rd_kafka_topic_partition_t& entry : entries) {
      check_access(entry.err, entry.topic);
      if (code == RD_KAFKA_RESP_ERR_NO_ERROR) code = entry.err;
      // An entry that no answer has covered still holds `edge`, which is negative.
      if (code == RD_KAFKA_RESP_ERR_NO_ERROR && entry.offset < 0)
        code = RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE;
      entry.err = RD_KAFKA_RESP_ERR_NO_ERROR;
    }
    // A broker may not know yet of a topic that was just made, so have ask() try again.
    const bool too_early =
        code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART || code == RD_KAFKA_RESP_ERR__UNKNOWN_PARTITION;
    return too_early ? RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE : code;
  });
}

void TopicReader::try_reading(const std::string& topic) {
  rd_kafka_topic_t* const handle = client_.topic(topic);
  client_.fetch_metadata(handle);
  Fetching fetching(handle, 0, bounds(topic, 0).end);
  client_.ask("read topic " + topic, [&](int timeout_ms) {
    const auto message = fetching.next(timeout_ms);
    if (!message) return RD_KAFKA_RESP_ERR__TIMED_OUT;
    check_access(message->err, topic);
    return message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF ? RD_KAFKA_RESP_ERR_NO_ERROR : message->err;
  });
}

void TopicReader::read(const std::string& topic, int partition, Bounds bounds,
                       const std::function<bool(const StoredRecord&)>& visit) {
  if (bounds.first >= bounds.end) return;
  rd_kafka_topic_t* const handle = client_.topic(topic);
  client_.fetch_metadata(handle);
  Fetching fetching(handle, partition, bounds.first);
  constexpr std::chrono::seconds silence_max{20};
  for (std::optional<Clock::time_point> silent_since;;) {
    check_stop(client_.stop());
    const auto message = fetching.next(static_cast<int>(wait_slice.count()));
    if (!message) {
      if (!silent_since) silent_since = Clock::now();
      if (Clock::now() - *silent_since > silence_max) {
        throw_error(RD_KAFKA_RESP_ERR__TIMED_OUT, "read topic " + topic, client_.last_failure());
      }
      continue;
    }
    check_access(message->err, topic);
    const bool at_end = message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF;
    if (message->err != RD_KAFKA_RESP_ERR_NO_ERROR && !at_end) {
      throw_error(message->err, "read topic " + topic, rd_kafka_message_errstr(message.get()));
    }
    if (message->offset >= bounds.end) return;
    if (at_end) continue;
    silent_since.reset();
    const bool more = visit({message->offset, view_of(message->key, message->key_len),
                             view_of(message->payload, message->len), message.get()});
    if (!more || message->offset + 1 == bounds.end) return;
  }
}

Properties TopicReader::read_latest(const std::string& topic,
                                    const std::function<bool(const Properties&)>& enough) {
  const Bounds whole = bounds(topic, 0);
  for (std::int64_t length = 4096;; length *= 16) {
    const Bounds tail{std::max(whole.first, whole.end - length), whole.end};
    Properties latest;
    read(topic, 0, tail, [&](const StoredRecord& record) {
      if (!record.key) return true;
      if (record.value) {
        latest[std::string(*record.key)] = *record.value;
      } else {
        latest.erase(std::string(*record.key));
      }
      return true;
    });
    if (tail.first == whole.first || enough(latest)) return latest;
  }
}

}  // namespace tailrace::kafka
