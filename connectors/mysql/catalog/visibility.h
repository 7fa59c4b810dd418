#pragma once

#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "base/clock.h"
#include "mysql/catalog/server.h"

namespace tailrace::mysql {

// Parses gtid_owned, and returns each transaction as "source:number#thread".
std::set<std::string> owned_transactions(std::string_view gtid_owned);

// Finds out when everything that was in the binlog at one moment has become visible to queries. A commit is
// logged before it is visible, and with a semi-synchronous replica the delay can be long. A read in that time
// would be older than the stream.
//
// It asks only the server, so each reader has a horizon of its own, and readers do not affect each other.
class CommitHorizon {
 public:
  CommitHorizon(Connection& connection, const Server& server) : connection_(connection), server_(server) {}

  // Notes the present moment.
  void set();

  // Whether all that was logged at set() is visible. Without GTIDs, MySQL can show that only at a moment when
  // nothing is committing. If none comes within 500 ms, this returns true anyway, and needs_lock() does too.
  bool is_passed();

  // Whether the caller must lock its table for a moment before it reads, which waits for that table's
  // commits. It returns true only once for each such answer.
  bool needs_lock() { return std::exchange(needs_lock_, false); }

 private:
  std::set<std::string> load_owned();
  FilePlace load_visible_place();
  bool has_no_anonymous_commit();

  Connection& connection_;
  const Server& server_;
  std::set<std::string> owned_;  // MySQL with GTIDs
  FilePlace logged_;             // MariaDB
  Clock::time_point set_at_;
  bool needs_lock_ = false;
};

}  // namespace tailrace::mysql
