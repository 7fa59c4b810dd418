#pragma once

#include "connector/finding.h"
#include "mysql/catalog/server.h"

namespace tailrace::mysql {

// Checks the server's version, and that it keeps a binlog at all.
Findings check_server(const Server& server);

// Checks the settings that decide what the binlog holds, and for how long.
Findings check_log_settings(const Server& server);

// Returns the advice for a replica that does not log what it applies.
std::string log_applied_fix(const Server& server);

// Checks that the server, if it is a replica, logs what it applies.
Findings check_replica(Connection& connection, const Server& server);

}  // namespace tailrace::mysql
