#pragma once

#include <deque>
#include <map>
#include <mutex>
#include <set>

#include "config/table_rules.h"
#include "format/encoder.h"
#include "routing/topic_name.h"

namespace tailrace {

// How well the keys of a table's records stand for its rows.
enum class Keying : std::uint8_t {
  none,
  loose,  // Rows may share a key, or some changes are not sent: the last record of a key is not a row.
  exact,
};

// Says where each kind of record goes. It must outlive the sink. Any thread may call.
class TopicMap {
 public:
  explicit TopicMap(const Settings& settings);

  TableRule rule_for(const TableName& table) const { return rules_.rule_for(table); }
  Keying keying_of(const TableName& table, const std::vector<std::string>& key) const;

  // Throws Failure if the name collides with that of another topic.
  Destination destination_of(const TableName& table, const std::vector<std::string>& key);
  // For one of the topics under `topics` in the settings.
  Destination destination_of(const std::string& topic);
  // Null if a bad record stops the pipeline.
  const Topic* dead_letters() const { return dead_letters_; }

  // Each topic of these tables once, and those that belong to no table. Those of outboxes and messages are
  // made when they are needed.
  std::vector<const Topic*> topics_of(const std::vector<TablePtr>& tables);

  // Whether anything but one table may write to it. With a key_field that can be another pipeline.
  bool is_shared(const Topic& topic);

 private:
  struct Entry {
    const Topic* topic = nullptr;
    std::set<std::string> writers;
    bool was_chosen = false;  // By a rule or a route, and not by two names that happen to look alike.
    bool keeps_keys_apart = true;
  };

  Destination enter(const std::string& writer, Topic wanted, bool was_chosen);
  const Topic& outbox_topic(const NameRewriter& rewriter, std::string_view route);

  const Settings& settings_;
  const TableRules rules_;
  const TopicRoutes routes_;
  const Topic* dead_letters_ = nullptr;

  std::mutex mutex_;
  std::map<std::string, Entry> entries_;  // By collision key.
  std::deque<Topic> topics_;              // One is never changed, but replaced.
  std::map<std::string, Topic> outboxes_;
  std::size_t outbox_topic_count_ = 0;
};

}  // namespace tailrace
