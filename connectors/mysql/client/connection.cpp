#include "mysql/client/connection.h"

#include <cppconn/connection.h>
#include <cppconn/driver.h>
#include <cppconn/exception.h>
#include <cppconn/resultset.h>
#include <cppconn/resultset_metadata.h>
#include <cppconn/statement.h>
#include <fmt/core.h>
#include <mysql.h>
#include "base/text.h"
#include "mysql/client/errors.h"

namespace tailrace::mysql {
namespace {

// No limit is the most that the server takes on every system.
std::string lease_settings(std::chrono::seconds lease) {
  return fmt::format("wait_timeout = {0}, net_read_timeout = {0}, net_write_timeout = {0}",
                     lease.count() > 0 ? lease.count() : 2'147'483);
}

std::string address_of(const SourceSettings& settings) {
  if (settings.host.starts_with('/')) return "unix://" + settings.host;
  const bool is_ipv6 = settings.host.find(':') != std::string::npos;
  return fmt::format("tcp://{}:{}", is_ipv6 ? '[' + settings.host + ']' : settings.host, settings.port);
}

int version_number(std::string_view text) {
  int number = 0;
  for (int part = 0; part < 3; ++part) {
    const std::size_t size = std::min(text.find_first_not_of("0123456789"), text.size());
    number = number * 100 + parse_integer<std::uint8_t>(text.substr(0, size)).value_or(0);
    text.remove_prefix(std::min(size + 1, text.size()));
  }
  return number;
}

template <typename Action>
auto through(Wire& wire, Action action) {
  const Wire::Call call(wire);
  try {
    return action();
  } catch (const sql::SQLException& error) {
    wire.throw_if_given_up();
    wire.throw_if_failed();
    throw ServerError(error.getErrorCode(), error.what());
  }
}

}  // namespace

struct Connection::Session {
  std::unique_ptr<sql::Connection> connection;
  std::unique_ptr<sql::Statement> statement;
  std::unique_ptr<MYSQL_RES, decltype(&mysql_free_result)> result{nullptr, mysql_free_result};
  std::vector<std::optional<std::string_view>> cells;
};

Connection::Connection(const SourceSettings& settings, const std::stop_token& stop)
    : Connection(settings, stop, Unwatched{}) {
  wire_.silence().set_inquiry([this, stop] {
    Connection other(settings_, stop, Unwatched{});
    return look_at(other, thread_);
  });
}

Connection::Connection(const SourceSettings& settings, const std::stop_token& stop, Unwatched)
    : settings_(settings), wire_(settings, stop), session_(std::make_unique<Session>()) {
  connect(stop);
  wire_.established();
  prepare_session();
}

Connection::~Connection() {
  // The library would read an unfinished result to its end.
  if (session_->result) wire_.sever();
  note_closed(std::move(thread_));
}

void Connection::set_lease(std::chrono::seconds lease) {
  query("SET SESSION " + lease_settings(lease));
}

void Connection::connect(const std::stop_token& stop) {
  static sql::Driver* const driver = get_driver_instance();
  sql::ConnectOptionsMap options;
  options["hostName"] = sql::SQLString(address_of(settings_));
  options["userName"] = sql::SQLString(settings_.user);
  options["password"] = sql::SQLString(settings_.password.reveal(stop));
  options["OPT_CHARSET_NAME"] = sql::SQLString("utf8mb4");
  const Wire::Call call(wire_);
  try {
    session_->connection.reset(driver->connect(options));
    session_->statement.reset(session_->connection->createStatement());
    session_->statement->setResultSetType(sql::ResultSet::TYPE_FORWARD_ONLY);
  } catch (const sql::SQLException& error) {
    wire_.throw_if_given_up();
    throw connect_error(settings_, error.getErrorCode(), error.what());
  }
}

void Connection::prepare_session() {
  const std::string version = query_cell("SELECT VERSION()").value_or("");
  const bool mariadb = version.find("MariaDB") != std::string::npos;
  version_ = version_number(version);
  flavor_ = mariadb ? Flavor::mariadb : Flavor::mysql;
  for (const std::string& statement : session_settings(flavor_)) query(statement);
  // A stalled sink must not end the session, and no server-wide default may cut a result short.
  query(fmt::format("SET SESSION {}, lock_wait_timeout = 10, sql_big_selects = 1, {} = 0", lease_settings({}),
                    mariadb ? "max_statement_time" : "max_execution_time"));
  // Else the server would cache the statistics that are asked for, and give stale ones.
  if (!mariadb && version_ >= 80003) query("SET SESSION information_schema_stats_expiry = 0");
  const TextRow row =
      query(fmt::format("SELECT CONNECTION_ID(), {}, UNIX_TIMESTAMP(), CONCAT(@@hostname, ':', @@port)",
                        mariadb ? "@@server_id" : "@@server_uuid"))
          .at(0);
  thread_ = {.id = parse_integer<std::uint64_t>(row.at(0).value_or("")).value_or(0),
             .server = row.at(1).value_or(""),
             .connected_s = parse_integer<std::int64_t>(row.at(2).value_or("")).value_or(0),
             .machine = row.at(3).value_or("")};
}

std::unique_ptr<Connection> Connection::open_another(const std::stop_token& stop) const {
  auto other = std::make_unique<Connection>(settings_, stop);
  if (other->server() != server()) {
    throw Outage("another MySQL server answers at this address now",
                 "point source.host at one server, not at a balancer over several");
  }
  return other;
}

// Through the C client, since Connector/C++ copies each cell twice.
void Connection::start(const std::string& sql) {
  require(!session_->result, "a result is read to its end before the next statement");
  const Wire::Call call(wire_);
  if (mysql_real_query(wire_.handle(), sql.data(), sql.size()) == 0)
    session_->result.reset(mysql_use_result(wire_.handle()));
  if (!session_->result) wire_.throw_if_failed();
  session_->cells.resize(mysql_field_count(wire_.handle()));
}

std::optional<Cells> Connection::fetch() {
  Session& session = *session_;
  if (!session.result) return std::nullopt;
  const Wire::Call call(wire_);
  char** const row = mysql_fetch_row(session.result.get());
  if (row == nullptr) {
    const auto finished = std::move(session.result);
    wire_.throw_if_failed();
    return std::nullopt;
  }
  const unsigned long* lengths = mysql_fetch_lengths(session.result.get());
  for (std::size_t i = 0; i < session.cells.size(); ++i)
    session.cells[i] = row[i] == nullptr ? std::nullopt : std::optional(std::string_view(row[i], lengths[i]));
  return session.cells;
}

std::vector<TextRow> Connection::query(const std::string& sql) {
  require(!session_->result, "a result is read to its end before the next statement");
  return through(wire_, [&] {
    std::vector<TextRow> rows;
    if (!session_->statement->execute(sql)) return rows;
    const std::unique_ptr<sql::ResultSet> result(session_->statement->getResultSet());
    const unsigned width = result->getMetaData()->getColumnCount();
    while (result->next()) {
      TextRow& row = rows.emplace_back(width);
      for (unsigned i = 0; i < width; ++i) {
        if (!result->isNull(i + 1)) row[i] = result->getString(i + 1).asStdString();
      }
    }
    wire_.throw_if_failed();  // Connector/C++ takes most errors amid the rows for their end.
    return rows;
  });
}

std::optional<std::string> Connection::query_cell(const std::string& sql) {
  const std::vector<TextRow> rows = query(sql);
  return rows.empty() ? std::nullopt : rows.front().at(0);
}

void Connection::kill(std::uint64_t thread_id) {
  try {
    query(fmt::format("KILL {}", thread_id));
  } catch (const ServerError& error) {
    if (error.number() != code::unknown_thread) throw;
  }
}

}  // namespace tailrace::mysql
