#pragma once

#include <stop_token>
#include <string>

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "connector/table_reader.h"

// A reader holds a shared lock on its table, so that DDL cannot change the table during the read.
namespace tailrace {

// Another session keeps the table to itself. The reader has no transaction open, and can be used again.
class TableLocked : public Outage {
 public:
  explicit TableLocked(const TableName& table)
      : Outage(table.dotted() + " is locked by another session", "end that session, or wait for it") {}
};

// Calls `begin`, which begins a transaction on `connection` and locks `table` in it. If the wait for the lock
// times out, it rolls back and tries again, and after two seconds throws TableLocked. Returns false, with no
// transaction open, if the table does not exist. `ServerError` is the database's own class of errors.
template <typename ServerError, typename Connection, typename Begin>
bool begin_with_lock(Connection& connection, const TableName& table, const std::stop_token& stop,
                     const Begin& begin) {
  for (const auto deadline = Clock::now() + std::chrono::seconds(2); Clock::now() < deadline;
       check_stop(stop)) {
    try {
      begin();
      return true;
    } catch (const ServerError& error) {
      if (!error.is_stale_name() && !error.is_lock_wait()) throw;
      connection.query("ROLLBACK");
      if (error.is_stale_name()) return false;
    }
  }
  throw TableLocked(table);
}

// TableReader::open(), for a caller that waits for as long as the table is locked.
inline std::optional<TableDescription> open_when_unlocked(TableReader& reader, const TableName& table,
                                                          const std::stop_token& stop) {
  for (;;) {
    try {
      return reader.open(table);
    } catch (const TableLocked&) {
      check_stop(stop);
    }
  }
}

// All writers queue behind a statement that waits for a reader's lock. So a snapshot looks for such a
// statement this often, and ends with give_way_for() if it finds one.
inline constexpr Milliseconds blocked_ddl_interval = wait_slice * 2;

template <typename EndReaders>
[[noreturn]] void give_way_for(const std::string& table, const EndReaders& end_readers) {
  try {
    end_readers();
  } catch (const Interrupted&) {
    // A reader has noticed its end first, and has stopped the snapshot. Its error would hide the cause.
    log::debug("snapshot: interrupted while it gave way");
  }
  throw Outage("the snapshot gave way to a statement that needs " + table + " to itself");
}

}  // namespace tailrace
