#pragma once

#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "base/clock.h"
#include "mysql/catalog/server.h"

namespace tailrace::mysql {

// The transactions in the text of gtid_owned, each as "source:number#thread".
std::set<std::string> owned_transactions(std::string_view gtid_owned);

// A commit is in the binlog before it is visible: for as long as a semi-synchronous replica takes to answer.
// This finds out when everything that was logged at one moment has become visible.
class CommitHorizon {
 public:
  CommitHorizon(Connection& connection, const Server& server) : connection_(connection), server_(server) {}

  void set();

  // With no GTIDs on a server that is never still, it can hold only on condition: see needs_lock().
  bool is_passed();

  // Once after each such answer: the next table to be read must first be locked for a moment.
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
