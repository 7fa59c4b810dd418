#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/thread.h"
#include "postgres/client/connection.h"

namespace tailrace::postgres {

// The transactions that a snapshot does not show, parsed from the text of pg_current_snapshot(). The log has
// only the low 32 bits of a transaction id, so ids are compared modulo 2^32, as the server does.
class InvisibleTransactions {
 public:
  // Throws Malformed.
  explicit InvisibleTransactions(std::string_view snapshot);

  bool contains(std::uint32_t xid) const;

 private:
  std::uint32_t first_unseen_ = 0;
  std::vector<std::uint32_t> running_;  // Sorted.
};

// The transactions that the log has begun to deliver, and that queries may not show yet. A commit is logged
// before it becomes visible, and with a synchronous standby the delay has no limit. A read in that time would
// be older than the stream.
//
// The log reader and all table readers share one list, so any thread may call. Each waits for a mark of its
// own.
class StreamedTransactions {
 public:
  using Mark = std::uint64_t;

  void note(std::uint32_t xid);
  // Returns a mark that comes after every transaction noted so far.
  Mark mark() const;
  std::size_t size() const;

  // Whether all transactions noted before the mark are visible. It removes every visible transaction from the
  // list.
  bool are_visible(Connection& connection, Mark mark);
  // The same, with a function that returns the text of pg_current_snapshot().
  bool are_visible(const std::function<std::string()>& take_snapshot, Mark mark);

 private:
  struct Entry {
    Mark mark;
    std::uint32_t xid;
  };

  bool has_none_before(Mark mark) const;

  mutable Mutex mutex_;
  Mark count_ GUARDED_BY(mutex_) = 0;
  std::vector<Entry> entries_ GUARDED_BY(mutex_);  // In the order of their marks.
};

}  // namespace tailrace::postgres
