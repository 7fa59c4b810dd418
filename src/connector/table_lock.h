#pragma once

#include <stop_token>
#include <string>

#include "base/clock.h"
#include "base/error.h"

// A reader holds a shared lock on its table, so that DDL cannot change the table during the read.
namespace tailrace {

// Calls `begin`, which begins a transaction on `connection` and locks a table in it. If the wait for the lock
// times out, it rolls back and tries again. Returns false, with no transaction open, if the table does not
// exist. `ServerError` is the database's own class of errors.
template <typename ServerError, typename Connection, typename Begin>
bool begin_with_lock(Connection& connection, const std::stop_token& stop, const Begin& begin) {
  for (;; check_stop(stop)) {
    try {
      begin();
      return true;
    } catch (const ServerError& error) {
      if (!error.is_stale_name() && !error.is_lock_wait()) throw;
      connection.query("ROLLBACK");
      if (error.is_stale_name()) return false;
    }
  }
}

// All writers queue behind a statement that waits for a reader's lock. So a snapshot looks for such a
// statement this often, and ends with gave_way() if it finds one.
inline constexpr Milliseconds blocked_ddl_interval = wait_slice * 2;

inline Outage gave_way(const std::string& table) {
  return Outage("the snapshot gave way to a statement that needs " + table + " to itself");
}

}  // namespace tailrace
