#pragma once

#include <functional>
#include <memory>
#include <set>
#include <stop_token>
#include <vector>
#include "mysql/catalog/server.h"
#include "mysql/client/connection.h"

namespace tailrace::mysql {

// Sessions whose open transactions all see some tables as they were at one position.
struct ConsistentRead {
  LogPosition position;
  std::vector<std::unique_ptr<Connection>> sessions;
};

// The tables that the binlog shows to have changed between two positions. Empty if no exact position is
// needed.
using FindWritten = std::function<std::set<TableName>(const LogPosition& from, const LogPosition& until)>;

// Locks the tables for as long as it takes to begin the transactions, and holds no writer up for more than a
// second at a time. After five tries it throws SnapshotUnavailable. MariaDB needs no lock for a single
// session unless XA transactions are at work, and gets one such if it cannot have the lock. `control` is a
// connection with no transaction.
//
// Where there are more tables than sessions to lock them, it locks those that are being written, and proves
// with `find_written` that the others were not. A single table needs no `find_written`.
ConsistentRead begin_consistent_read(Connection& control, const Server& server,
                                     const std::vector<TableName>& tables, std::size_t sessions,
                                     const FindWritten& find_written, const std::stop_token& stop);

}  // namespace tailrace::mysql
