#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "connector/finding.h"
#include "postgres/client/connection.h"
#include "postgres/position/continuity.h"

namespace tailrace::postgres {

struct Server {
  int version = 0;
  std::string version_text;
  std::string started;  // Tells it from any other server.
  std::string role;
  std::string database;
  std::string wal_level;
  bool standby = false;
  bool may_replicate = false;
  bool may_publish = false;
  std::int64_t slots_max = 0;
  std::int64_t slots_free = 0;
  bool has_physical_slots = false;
  std::optional<std::string> synchronized_standby_slots;  // From version 17 on.
};

Server load_server(Connection& connection);
ServerIdentity identify_server(Connection& replication);

// Throws Outage if the address has led this connection to another server.
void ensure_same_server(Connection& connection, const Server& server);

// What stands in the way of logical replication. `slots_wanted` are yet to be made.
Findings check_server(const Server& server, int slots_wanted);

// A problem if the server could count this program as a synchronous standby.
Findings check_synchronous_standbys(Connection& connection);
// The same for a pipeline that has begun: throws TransientOutage, which closes the replication connection.
void avoid_counting_as_standby(Connection& connection);
bool names_standby(std::string_view synchronous_standby_names, std::string_view name);

// The end of what has been written, or on a standby replayed.
Lsn wal_end(Connection& connection);

// An end past every commit so far, asynchronous ones too, which a walsender soon reaches.
Lsn reachable_wal_end(Connection& connection);

}  // namespace tailrace::postgres
