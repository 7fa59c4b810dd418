#pragma once

#include <memory>

#include "connector/finding.h"
#include "connector/server_role.h"
#include "postgres/client/connection.h"

// Which server is the primary, and whether the others could take its place.
namespace tailrace::postgres {

std::unique_ptr<RoleProbe> open_role_probe(const SourceSettings& settings, std::stop_token stop);

Findings check_standby(const SourceSettings& standby, const SourceSettings& primary,
                       const std::stop_token& stop);

// A primary sends a failover slot nothing that the standbys in synchronized_standby_slots lack, and does not
// tell the reader why. A warning for each of them that is not being read.
Findings check_awaited_standbys(Connection& primary);

}  // namespace tailrace::postgres
