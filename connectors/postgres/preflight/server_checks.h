#pragma once

#include "connector/finding.h"
#include "postgres/catalog/server.h"

namespace tailrace::postgres {

inline constexpr int oldest_version = 130000;

// Checks the server's version and settings, and the role, for logical replication. `slots_wanted` is the
// number of slots that the pipeline has yet to make.
Findings check_server(const Server& server, int slots_wanted);

}  // namespace tailrace::postgres
