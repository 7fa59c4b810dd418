#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <string>
#include <vector>

#include "base/interface.h"
#include "model/batch.h"
#include "state/request.h"

namespace tailrace {

// One for each partition of a topic.
using Offsets = std::vector<std::int64_t>;

// A sink's committed records, and the requests for its pipeline. For one thread at a time.
class TopicStore : public Interface {
 public:
  virtual std::set<std::string> names() = 0;

  // The offsets up to which committed records can be read now. Empty if the topic does not exist.
  virtual Offsets readable_ends(const std::string& topic) = 0;
  // The same, but they are sure to cover every commit so far. It waits for a transaction that is open.
  virtual Offsets settled_ends(const std::string& topic) = 0;

  // Visits the records from offset `from` up to but not including `to`, until `visit` returns false. Records
  // with no key are skipped. Each lasts until `visit` returns.
  using Visitor = std::function<bool(const PastRecord&)>;
  virtual void read(const std::string& topic, int partition, std::int64_t from, std::int64_t to,
                    const Visitor& visit) = 0;

  virtual int partition_of(std::string_view key, std::size_t partition_count) const = 0;

  // Returns the value that Checkpoint::requests_read reaches when the pipeline has taken it.
  virtual std::int64_t send(const Request& request) = 0;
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
