#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/interface.h"
#include "model/batch.h"
#include "state/request.h"

namespace tailrace {

// One for each partition of a topic. A partition's offsets rise in the order of writing, by steps of any
// size. Its end is one more than the offset of the last record that it was given, or 0 if there never was
// one.
using Offsets = std::vector<std::int64_t>;

// By name. A topic that is deleted and made again gets another id. An id is empty where the brokers give
// none: before Kafka 2.8, or for a topic that an ACL hides.
using TopicIds = std::map<std::string, std::string>;

inline bool is_another_topic(const std::string& id, const std::string& other_id) {
  return !id.empty() && !other_id.empty() && id != other_id;
}

// Ends an attempt, since the next one makes and fills what is missing.
inline Outage topic_replaced(const std::string& topic) {
  return Outage("topic " + topic + " was deleted");
}

// A sink's committed records, and the requests for its pipeline. For one thread at a time.
class TopicStore : public Interface {
 public:
  virtual std::set<std::string> names() = 0;
  // The ids of those of these topics that exist, from one request.
  virtual TopicIds ids(const std::set<std::string>& topics) = 0;

  // Whether the topic exists and is compacted, so that it refuses records with no key.
  virtual bool is_compacted(const std::string& topic) = 0;
  // Has the topic of a table with a key compacted, unless the settings would not make it so. If the brokers
  // refuse, it logs a warning.
  virtual void compact(const std::string& topic) = 0;

  // Whether the topic has lost its oldest records, to a limit or by hand. A key that has no record may then
  // have had one. The answer covers all that was lost before the call.
  virtual bool is_trimmed(const std::string& /*topic*/) { return false; }
  // A comparison calls this before it asks for the topic's ends. A cache then gives offsets to the keys that
  // others have put there, and keeps every new tombstone for as long as the result lasts. May return null.
  class Hold : public Interface {};
  virtual std::unique_ptr<Hold> hold_for_comparison(const std::string& /*topic*/) { return nullptr; }
  // From this many offsets on, a new read() costs less than reading through the records in between.
  virtual std::int64_t gap_worth_a_seek() const { return 50'000; }

  // The offsets up to which committed records can be read now. Empty if the topic does not exist.
  virtual Offsets readable_ends(const std::string& topic) = 0;
  // The same, but they are sure to cover every commit so far. It waits for a transaction that is open.
  virtual Offsets settled_ends(const std::string& topic) = 0;
  // Those of these topics that have a readable end past 0. A sink may ask about them all at once.
  virtual std::set<std::string> filled_among(std::set<std::string> topics) {
    std::erase_if(topics, [&](const std::string& topic) {
      return std::ranges::none_of(readable_ends(topic), [](std::int64_t end) { return end > 0; });
    });
    return topics;
  }

  // Visits the records from offset `from` up to but not including `to`, until `visit` returns false. Records
  // with no key are skipped. Each lasts until `visit` returns. In a cache a key's new record removes its old
  // one at once, and a reader could miss both. So a cache reads on past `to`, up to the present.
  using Visitor = std::function<bool(const PastRecord&)>;
  virtual void read(const std::string& topic, int partition, std::int64_t from, std::int64_t to,
                    const Visitor& visit) = 0;

  // `partition_count` is the pinned one: see PartitionPins.
  virtual int partition_of(std::string_view key, std::size_t partition_count) const = 0;

  // Returns the value that Checkpoint::requests_read reaches when the pipeline has taken it.
  virtual std::int64_t send(const Request& request) = 0;
  // The id that Checkpoint::requests_topic_id has once the pipeline reads the requests that are sent now.
  virtual std::string requests_topic_id() = 0;
  // Returns the requests from offset `read` on, and moves `read` past them. It erases those before `read`, so
  // the caller must have committed them.
  virtual std::vector<Request> receive(std::int64_t& read) = 0;

  // Every partition, from `from` or else from its start.
  void read_all(const std::string& topic, const Offsets& from, const Offsets& to, const Visitor& visit) {
    for (std::size_t partition = 0; partition < to.size(); ++partition) {
      read(topic, static_cast<int>(partition), partition < from.size() ? from[partition] : 0, to[partition],
           visit);
    }
  }
};

}  // namespace tailrace
