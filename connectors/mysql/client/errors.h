#pragma once

#include <string>
#include <string_view>
#include "base/error.h"
#include "config/settings.h"
#include "connector/fixes.h"

namespace tailrace::mysql {

// The error numbers that tailrace treats in a way of their own.
namespace code {
inline constexpr unsigned out_of_sort_memory = 1038;
inline constexpr unsigned database_denied = 1044;
inline constexpr unsigned access_denied = 1045;
inline constexpr unsigned unknown_database = 1049;
inline constexpr unsigned unknown_column = 1054;
inline constexpr unsigned unknown_thread = 1094;
inline constexpr unsigned table_denied = 1142;
inline constexpr unsigned column_denied = 1143;
inline constexpr unsigned unknown_table = 1146;
inline constexpr unsigned unknown_index = 1176;
inline constexpr unsigned lock_timeout = 1205;
inline constexpr unsigned deadlock = 1213;
inline constexpr unsigned privilege_denied = 1227;
inline constexpr unsigned log_unreadable = 1236;
inline constexpr unsigned too_many_prepared = 1461;
inline constexpr unsigned mariadb_statement_timeout = 1969;
inline constexpr unsigned statement_timeout = 3024;
inline constexpr unsigned tls_failed = 2026;
}  // namespace code

// An error that the server or the client library reported. It is an outage if trying again can help, and a
// failure otherwise.
class ServerError : public Error {
 public:
  ServerError(unsigned number, std::string_view message);

  unsigned number() const { return number_; }
  bool is_denial() const;
  // The statement names a database, table, column or index that no longer exists.
  bool is_stale_name() const;
  // The statement gave up waiting for a lock.
  bool is_lock_wait() const;
  // The session is sound, so statements about other tables may well succeed.
  bool is_about_table() const { return is_lock_wait() || kind() == ErrorKind::failure; }

 private:
  unsigned number_;
};

// A connection's deadline passed. The connection cannot be used again.
class Overdue : public Outage {
 public:
  Overdue() : Outage("MySQL did not answer in time") {}
};

// The error for a connection that could not be made, with the fix that fits its number.
Outage connect_error(const SourceSettings& settings, unsigned number, std::string_view message);

}  // namespace tailrace::mysql
