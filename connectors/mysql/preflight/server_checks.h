#pragma once

#include "connector/finding.h"
#include "mysql/catalog/server.h"

namespace tailrace::mysql {

// The server's version, and whether it keeps a binlog at all.
Findings check_server(const Server& server);

// The settings that decide what the binlog holds, and for how long.
Findings check_log_settings(const Server& server);

std::string log_applied_fix(const Server& server);

// Whether a replica logs what it applies.
Findings check_replica(Connection& connection, const Server& server);

}  // namespace tailrace::mysql
