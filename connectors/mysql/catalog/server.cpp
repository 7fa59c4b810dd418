#include "mysql/catalog/server.h"

#include <fmt/core.h>
#include "base/text.h"
#include "mysql/client/errors.h"
#include "mysql/client/sql.h"

namespace tailrace::mysql {
namespace {

FilePlace file_place_of(const TextRow& row) {
  return {row.at(0).value_or(""), parse_integer<std::uint64_t>(row.at(1).value_or("")).value_or(0)};
}

}  // namespace

std::vector<std::string> listed_names(const std::optional<std::string>& cell) {
  if (!cell) return {};
  const std::vector<std::string_view> names = split_trimmed(*cell, ',');
  return {names.begin(), names.end()};
}

std::uint64_t Server::retention_s() const {
  return parse_integer<std::uint64_t>(variable("binlog_expire_logs_seconds")).value_or(0);
}

std::string Server::variable(const std::string& name) const {
  const auto found = variables.find(name);
  return found == variables.end() ? std::string() : found->second;
}

std::string Server::grant(std::string_view privileges, std::string_view on) const {
  return fmt::format("GRANT {} ON {} TO {};", privileges, on, account);
}

Server load_server(Connection& connection) {
  Server server{.flavor = connection.flavor(), .version = connection.version()};
  const std::string user = connection.query_cell("SELECT CURRENT_USER()").value_or("");
  const std::size_t at = user.rfind('@');
  server.account = sql_text(user.substr(0, at)) + '@' + sql_text(user.substr(at + 1));
  for (const TextRow& row : connection.query(
           "SHOW GLOBAL VARIABLES WHERE Variable_name IN ('version', 'log_bin', 'binlog_format', "
           "'binlog_row_image',"
           " 'binlog_row_metadata', 'binlog_expire_logs_seconds', 'gtid_mode', 'log_slave_updates',"
           " 'log_replica_updates', 'lower_case_table_names', 'read_only', 'server_id')")) {
    server.variables[row.at(0).value_or("")] = row.at(1).value_or("");
  }
  return server;
}

LogStatus load_log_status(Connection& connection, const Server& server) {
  const bool renamed = server.flavor == Flavor::mysql && server.version >= 80200;
  const std::vector<TextRow> rows =
      connection.query(renamed ? "SHOW BINARY LOG STATUS" : "SHOW MASTER STATUS");
  if (rows.empty())
    throw Failure("the server keeps no binlog", "set log_bin in its configuration, and restart it");
  const TextRow& row = rows.front();
  LogStatus status{.end = {.server = connection.server(), .place = file_place_of(row)},
                   .only_databases = listed_names(row.at(2)),
                   .ignored_databases = listed_names(row.at(3))};
  if (server.flavor == Flavor::mariadb) {
    status.end.domains = DomainGtids::parse(connection.query_cell("SELECT @@gtid_binlog_pos").value_or(""));
  } else if (server.has_gtids()) {
    status.end.gtids = GtidSet::parse(row.at(4).value_or(""));
  } else {
    return status;
  }
  if (!status.end.has_gtids())
    throw Failure("the server's GTIDs are in a form that is not known", "upgrade tailrace");
  return status;
}

void learn_history(Connection& connection, LogPosition& position) {
  if (!position.domains) return;
  const auto state = DomainHistory::parse(connection.query_cell("SELECT @@gtid_binlog_state").value_or(""));
  if (state) position.seen.learn(*state, *position.domains);
}

std::vector<TextRow> load_replica_status(Connection& connection) {
  if (connection.flavor() == Flavor::mariadb) return connection.query("SHOW ALL SLAVES STATUS");
  return connection.query(connection.version() >= 80022 ? "SHOW REPLICA STATUS" : "SHOW SLAVE STATUS");
}

FilePlace load_snapshot_place(Connection& session) {
  FilePlace place;
  for (const TextRow& row : session.query("SHOW SESSION STATUS LIKE 'Binlog\\_snapshot\\_%'")) {
    const std::string value = row.at(1).value_or("");
    if (row.at(0) == "Binlog_snapshot_file") place.file = value;
    if (row.at(0) == "Binlog_snapshot_position")
      place.offset = parse_integer<std::uint64_t>(value).value_or(0);
  }
  return place;
}

std::vector<FilePlace> load_log_files(Connection& connection) {
  std::vector<FilePlace> files;
  for (const TextRow& row : connection.query("SHOW BINARY LOGS")) files.push_back(file_place_of(row));
  return files;
}

}  // namespace tailrace::mysql
