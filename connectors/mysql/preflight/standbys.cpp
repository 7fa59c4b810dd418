#include "mysql/preflight/standbys.h"

#include <fmt/core.h>
#include <algorithm>
#include "mysql/client/errors.h"
#include "mysql/preflight/gaps.h"
#include "mysql/preflight/server_checks.h"

namespace tailrace::mysql {
namespace {

class MysqlRoleProbe final : public RoleProbe {
 public:
  MysqlRoleProbe(const SourceSettings& settings, const std::stop_token& stop) : connection_(settings, stop) {}

  ServerRole ask() override {
    // MariaDB's server_id alone is not sure to be unique.
    const TextRow row =
        connection_.query("SELECT @@read_only, @@innodb_read_only, CONCAT_WS(' ', @@hostname, @@port)").at(0);
    ServerRole role{.server = connection_.server() + ' ' + row.at(2).value_or("")};
    const auto is_off = [](const std::optional<std::string>& flag) { return flag == "0" || flag == "OFF"; };
    if (is_off(row.at(0)) && is_off(row.at(1)))
      role.kind = is_applying(connection_) ? ServerRole::Kind::writable_replica : ServerRole::Kind::primary;
    return role;
  }

 private:
  Connection connection_;
};

// Returns the transactions that the replica has logged and the primary has not.
std::string errant_transactions(const RetainedLog& replica, const RetainedLog& primary) {
  if (replica.end.gtids && primary.end.gtids)
    return replica.end.gtids->without(*primary.end.gtids).without(primary.owned).text();
  const auto history_of = [](const RetainedLog& log) {
    return DomainHistory::parse(log.binlog_state).value_or(DomainHistory());
  };
  return history_of(replica).without(history_of(primary)).text();
}

}  // namespace

bool is_applying(Connection& connection) {
  if (connection.flavor() == Flavor::mariadb) {
    const std::vector<TextRow> rows = connection.query("SHOW GLOBAL STATUS LIKE 'Slaves_running'");
    return !rows.empty() && rows.front().at(1) != "0";
  }
  constexpr std::size_t sql_running_column = 11;
  try {
    return std::ranges::any_of(load_replica_status(connection), [](const TextRow& channel) {
      return channel.at(sql_running_column) == "Yes";
    });
  } catch (const ServerError& error) {
    if (!error.is_denial()) throw;
    return false;
  }
}

std::unique_ptr<RoleProbe> open_role_probe(const SourceSettings& settings, const std::stop_token& stop) {
  return std::make_unique<MysqlRoleProbe>(settings, stop);
}

Findings check_standby(const SourceSettings& standby, const SourceSettings& primary,
                       const std::stop_token& stop) {
  Connection own(standby, stop);
  const Server server = load_server(own);
  Findings findings = check_server(server);
  if (findings.back().level == Finding::Level::problem) return findings;
  findings = check_log_settings(server);
  if (!server.logs_what_it_applies()) {
    findings.push_back(Finding::warning(
        "it leaves what it applies out of its binlog, so a failover would need `tailrace resync`",
        log_applied_fix(server)));
  }
  if (const auto read_only = own.query_cell("SELECT @@read_only"); read_only == "0" || read_only == "OFF") {
    findings.push_back(
        Finding::warning("it takes writes, so it would pass for the primary if it stopped applying",
                         "there: SET GLOBAL read_only = ON; and the same in its configuration"));
  }
  if (!is_applying(own))
    findings.push_back(Finding::warning("it is not applying the primary's changes", "there: START REPLICA;"));

  // The replica is read first. Both logs grow, so in the other order new transactions would look errant.
  const RetainedLog own_log = load_retained_log(own, server);
  Connection leader(primary, stop);
  const std::string errant = errant_transactions(own_log, load_retained_log(leader, load_server(leader)));
  if (!errant.empty()) {
    findings.push_back(Finding::warning(
        fmt::format(
            "it has transactions that the primary lacks ({}), so a failover may need `tailrace resync`",
            errant),
        "rebuild it from the primary, and keep it read-only"));
  }
  return findings;
}

}  // namespace tailrace::mysql
