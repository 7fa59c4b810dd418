#include "mysql/client/connection.h"

#include <fmt/core.h>
#include "base/text.h"
#include "mysql/client/errors.h"

namespace tailrace::mysql {
namespace {

// The server has no value for "no limit", so zero becomes the largest that it takes on every system.
std::string lease_settings(std::chrono::seconds lease) {
  return fmt::format("wait_timeout = {0}, net_read_timeout = {0}, net_write_timeout = {0}",
                     lease.count() > 0 ? lease.count() : 2'147'483);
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

}  // namespace

Connection::Connection(const SourceSettings& settings, const std::stop_token& stop, Use use)
    : Connection(settings, stop, use, Unwatched{}) {
  transport_->silence().set_inquiry([this, stop] {
    Connection other(settings_, stop, Use::queries, Unwatched{});
    return look_at(other, thread_);
  });
}

Connection::Connection(const SourceSettings& settings, const std::stop_token& stop, Use use, Unwatched)
    : settings_(settings),
      use_(use),
      transport_(std::make_shared<Transport>(settings, stop)),
      driver_(use == Use::bulk ? std::make_unique<DirectDriver>(settings, *transport_, stop)
                               : open_connector_driver(settings, transport_, stop)) {
  prepare_session();
}

Connection::~Connection() {
  note_closed(std::move(thread_));
}

void Connection::set_lease(std::chrono::seconds lease) {
  query("SET SESSION " + lease_settings(lease));
}

void Connection::prepare_session() {
  const std::string version = query_cell("SELECT VERSION()").value_or("");
  const bool mariadb = version.find("MariaDB") != std::string::npos;
  version_ = version_number(version);
  flavor_ = mariadb ? Flavor::mariadb : Flavor::mysql;
  for (const std::string& statement : session_settings(flavor_)) query(statement);
  // A stalled sink must not end the session, and no server-wide default may cut a result short.
  query(fmt::format("SET SESSION {}, autocommit = 1, lock_wait_timeout = 10, sql_big_selects = 1, {} = 0",
                    lease_settings({}), mariadb ? "max_statement_time" : "max_execution_time"));
  // Otherwise the server caches the statistics of a table, and gives stale ones.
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

std::unique_ptr<Connection> Connection::open_another(const std::stop_token& stop, Use use) const {
  auto other = std::make_unique<Connection>(settings_, stop, use);
  if (other->server() != server()) {
    throw Outage("another MySQL server answers at this address now",
                 "point source.host at one server, not at a balancer over several");
  }
  return other;
}

DirectDriver& Connection::direct() {
  require(use_ == Use::bulk, "rows and the binlog are read over a bulk connection");
  return static_cast<DirectDriver&>(*driver_);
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
