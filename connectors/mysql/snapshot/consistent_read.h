#pragma once

#include <memory>
#include <stop_token>
#include <vector>
#include "mysql/catalog/server.h"
#include "mysql/connection.h"

namespace tailrace::mysql {

// Sessions whose open transactions all see some tables as they were at one position.
struct ConsistentRead {
  LogPosition position;
  std::vector<std::unique_ptr<Connection>> sessions;
};

// Locks the tables for as long as it takes to begin the transactions, and holds no writer up for more than a
// second at a time. After five tries it throws SnapshotUnavailable. MariaDB needs no lock for a single
// session unless XA transactions are at work, and gets one such if it cannot have the lock. `control` is a
// connection with no transaction.
ConsistentRead begin_consistent_read(Connection& control, const Server& server,
                                     const std::vector<TableName>& tables, std::size_t sessions,
                                     const std::stop_token& stop);

}  // namespace tailrace::mysql
