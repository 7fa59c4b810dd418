#pragma once

#include <cstdint>
#include <mutex>
#include <string_view>
#include <vector>

#include "postgres/client/connection.h"

namespace tailrace::postgres {

// Which transactions a snapshot does not show, from pg_current_snapshot()'s text. The log names transactions
// by their low 32 bits, which are compared as the server does, around the circle.
class HiddenTransactions {
 public:
  // Throws Malformed.
  explicit HiddenTransactions(std::string_view snapshot);

  bool hides(std::uint32_t xid) const;

 private:
  std::uint32_t first_unseen_ = 0;
  std::vector<std::uint32_t> running_;  // Sorted.
};

// The transactions that the log has begun to deliver, until the database is seen to show them. A commit is
// logged before it becomes visible: for as long as a synchronous standby takes to answer. Any thread may
// call.
class StreamedTransactions {
 public:
  using Mark = std::uint64_t;

  void note(std::uint32_t xid);
  Mark mark() const;
  std::size_t size() const;

  // Whether those noted before the mark are visible. Forgets all that are.
  bool are_visible(Connection& connection, Mark mark);

 private:
  struct Entry {
    Mark mark;
    std::uint32_t xid;
  };

  mutable std::mutex mutex_;
  Mark count_ = 0;
  std::vector<Entry> entries_;
};

}  // namespace tailrace::postgres
