#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <stop_token>
#include <vector>
#include "mysql/client/connection.h"

namespace tailrace::mysql {

// Lends a snapshot's sessions to its readers, one range at a time. Any thread may call.
class SessionPool {
 public:
  explicit SessionPool(std::vector<std::unique_ptr<Connection>> sessions);

  // Waits for a free one. Throws Interrupted.
  Connection& borrow(const TableName& table, const std::stop_token& stop);
  // Releases its hold on the table, and keeps its view.
  void give_back(Connection& session);

  // Throws Outage, having ended every session, if a statement waits for a table that one of them holds: all
  // writers queue behind such a statement. `sentry` is a connection with no transaction.
  void give_way(Connection& sentry);

 private:
  struct Slot {
    std::unique_ptr<Connection> session;
    std::optional<TableName> table;
  };

  std::mutex mutex_;
  std::condition_variable_any returned_;
  std::vector<Slot> slots_;
};

}  // namespace tailrace::mysql
