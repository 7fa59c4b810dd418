#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kafka/client/client.h"

namespace tailrace::kafka {

// Its views last until the visitor returns.
struct StoredRecord {
  std::int64_t offset = 0;
  std::optional<std::string_view> key;
  std::optional<std::string_view> value;
  const rd_kafka_message_t* message = nullptr;
  mutable std::optional<rd_kafka_headers_t*> parsed_headers;

  // Headers are parsed only when they are asked for, and only once. This gives null if there are none.
  const rd_kafka_headers_t* headers() const;
  std::optional<std::string_view> header(std::string_view name) const;
  std::vector<std::string> header_names() const;
  std::int64_t time_ms() const;  // 0 if it has none.
};

// Reads committed records, with no consumer group. For one thread at a time.
class TopicReader {
 public:
  struct Bounds {
    std::int64_t first = 0;
    std::int64_t end = 0;  // The last stable offset: every transaction before it has ended.
  };

  // With `committed_only` off, bounds() ends at the high watermark.
  TopicReader(const SinkSettings& settings, std::stop_token stop, bool committed_only = true);

  std::map<std::string, int> partition_counts() { return client_.fetch_metadata(); }
  std::size_t partition_count(const std::string& topic);  // 0 if it does not exist.

  Bounds bounds(const std::string& topic, int partition);
  std::int64_t first_offset(const std::string& topic, int partition);
  // The ends of a topic's first `count` partitions, from one request to each leader.
  std::vector<std::int64_t> ends(const std::string& topic, std::size_t count);
  // The highest end among the partitions of each topic, from one request to each leader. The argument is as
  // partition_counts() gives it.
  std::map<std::string, std::int64_t> highest_ends(const std::map<std::string, int>& counts);

  // Throws as read() would, even if the topic is empty.
  void try_reading(const std::string& topic);

  // Visits the records within `bounds`, until `visit` returns false.
  void read(const std::string& topic, int partition, Bounds bounds,
            const std::function<bool(const StoredRecord&)>& visit);

  // The latest value of each key in partition 0. It reads ever longer tails of the partition, and stops early
  // at one whose values satisfy `enough`.
  Properties read_latest(const std::string& topic, const std::function<bool(const Properties&)>& enough);

 private:
  std::int64_t offset_of(const std::string& topic, int partition, std::int64_t edge);
  void find_offsets(rd_kafka_topic_partition_list_t& list, std::int64_t edge);
  void check_access(rd_kafka_resp_err_t code, const std::string& topic) const;

  Client client_;
};

}  // namespace tailrace::kafka
