#include "mysql/client/errors.h"

#include <fmt/core.h>
#include <algorithm>
#include <array>

namespace tailrace::mysql {
namespace {

bool is_client_error(unsigned number) {
  return number >= 2000 && number < 3000;
}

bool is_outage(unsigned number, std::string_view message) {
  // In this order: the server is out of memory or connections, or is shutting down; the network failed; a
  // lock was not granted; the session was killed; a table was rebuilt under a snapshot; a timeout ran out;
  // another reader took this server id.
  constexpr std::array temporary{1037U, 1040U, 1041U, 1203U, 1226U, 1053U, 1152U, 1158U, 1159U, 1160U,
                                 1161U, 1205U, 1213U, 1317U, 1927U, 1412U, 1969U, 3024U, 4031U, 4052U};
  if (number == code::log_unreadable) return message.find("same server_uuid") != std::string_view::npos;
  return is_client_error(number) || std::ranges::count(temporary, number) > 0;
}

bool denies(unsigned number) {
  return number == code::database_denied || number == code::access_denied || number == code::table_denied ||
         number == code::column_denied || number == code::privilege_denied;
}

std::string describe_error(unsigned number, std::string_view message) {
  if (is_client_error(number)) return fmt::format("lost the connection to MySQL: {}", message);
  if (number == code::log_unreadable)
    return fmt::format("the server cannot go on with its binlog from this position: {}", message);
  return fmt::format("MySQL: {} (error {})", message, number);
}

std::string fix_for_error(unsigned number, std::string_view message) {
  if (denies(number)) return missing_grant_fix;
  if (is_outage(number, message)) return "";
  if (number == code::log_unreadable) return resync_fix;
  if (number == code::out_of_sort_memory) {
    return "raise the server's sort_buffer_size well above the table's largest row, or give the table a key "
           "on whole columns, which needs no sort";
  }
  return server_error_fix;
}

}  // namespace

ServerError::ServerError(unsigned number, std::string_view message)
    : Error(is_outage(number, message) ? ErrorKind::outage : ErrorKind::failure,
            describe_error(number, message), fix_for_error(number, message)),
      number_(number) {}

bool ServerError::is_denial() const {
  return denies(number_);
}

bool ServerError::is_stale_name() const {
  return number_ == code::unknown_database || number_ == code::unknown_table ||
         number_ == code::unknown_column || number_ == code::unknown_index;
}

bool ServerError::is_lock_wait() const {
  return number_ == code::lock_timeout || number_ == code::deadlock || number_ == code::statement_timeout ||
         number_ == code::mariadb_statement_timeout;
}

Outage connect_error(const SourceSettings& settings, unsigned number, std::string_view message) {
  constexpr unsigned host_denied = 1130;
  constexpr unsigned plugin_refused = 2059;
  constexpr unsigned tls_demanded = 3159;
  constexpr unsigned plugin_not_allowed = 5010;
  std::string fix = unreachable_fix;
  if (number == code::access_denied || number == host_denied) {
    fix = "correct source.user and source.password, and see that the account allows this host and TLS mode";
  } else if (number == code::tls_failed || number == tls_demanded) {
    fix = source_tls_fix;
  } else if (number == plugin_refused || number == plugin_not_allowed) {
    fix = "an account that takes its password in clear text needs source.tls.mode require, or stricter";
  }
  return Outage(fmt::format("cannot connect to MySQL at {}:{}: {}", settings.host, settings.port, message),
                fix);
}

}  // namespace tailrace::mysql
