#pragma once

#include <map>
#include <memory>
#include <set>
#include <stop_token>
#include <vector>
#include "base/thread.h"
#include "mysql/client/connection.h"

namespace tailrace::mysql {

// Lends a snapshot's sessions to its readers, one range at a time. Any thread may call.
class SessionPool {
 public:
  explicit SessionPool(std::vector<std::unique_ptr<Connection>> sessions);

  // Waits for a free session, in which the caller will read `table`. Throws Interrupted.
  Connection& borrow(const TableName& table, const std::stop_token& stop);
  // Releases the session's lock on its table. The session keeps its snapshot.
  void give_back(Connection& session);

  // If a statement waits for a table that one of the sessions has locked, ends every session and throws
  // Outage. `probe` is a connection with no transaction.
  void give_way(Connection& probe);

 private:
  std::set<TableName> held_tables();

  const std::vector<std::unique_ptr<Connection>> sessions_;
  Mutex mutex_;
  ConditionVariable returned_;
  std::map<const Connection*, TableName> lent_ GUARDED_BY(mutex_);  // The table that each lent session reads.
};

}  // namespace tailrace::mysql
