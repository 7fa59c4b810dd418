#include "postgres/preflight/server_checks.h"

#include <fmt/core.h>

#include "postgres/client/sql.h"

namespace tailrace::postgres {

Findings check_server(const Server& server, int slots_wanted) {
  Findings findings{Finding::ok(fmt::format("PostgreSQL {} answers: database {}, role {}",
                                            server.version_text, server.database, server.role))};
  if (server.version < oldest_version) {
    findings.push_back(
        Finding::problem("this version of PostgreSQL is too old", "upgrade it to 13 or later"));
  }
  if (server.wal_level != "logical") {
    findings.push_back(Finding::problem(fmt::format("wal_level is {}, and must be logical", server.wal_level),
                                        "ALTER SYSTEM SET wal_level = logical; then restart the server"));
  }
  if (!server.may_replicate) {
    findings.push_back(Finding::problem(fmt::format("role {} lacks the REPLICATION attribute", server.role),
                                        fmt::format("ALTER ROLE {} REPLICATION;", sql::name(server.role))));
  }
  const std::string more_slots = fmt::format(
      "ALTER SYSTEM SET max_replication_slots = {}; then restart the server, or drop an unused slot",
      server.slots_max + 2);
  if (server.slots_free < slots_wanted) {
    findings.push_back(Finding::problem(
        fmt::format("no replication slot is free: all {} are in use", server.slots_max), more_slots));
  } else if (server.slots_free == slots_wanted) {
    findings.push_back(Finding::warning(
        "no replication slot is spare, and an interrupted snapshot needs one for a moment to resume",
        more_slots));
  }
  if (!server.standby && server.has_physical_slots && server.synchronized_standby_slots == "") {
    findings.push_back(Finding::warning(
        "synchronized_standby_slots is empty, so a change can be published that a promoted standby never got",
        "ALTER SYSTEM SET synchronized_standby_slots = '<the standbys' slots>'; SELECT pg_reload_conf();"));
  }
  return findings;
}

}  // namespace tailrace::postgres
