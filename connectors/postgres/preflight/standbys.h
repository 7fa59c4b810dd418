#pragma once

#include <memory>

#include "connector/finding.h"
#include "connector/server_role.h"
#include "postgres/client/connection.h"

// Finds out which server is the primary, and whether the others could take its place.
namespace tailrace::postgres {

std::unique_ptr<RoleProbe> open_role_probe(const SourceSettings& settings, std::stop_token stop);

// Reports what would keep the pipeline from going on if the standby were promoted.
Findings check_standby(const SourceSettings& standby, const SourceSettings& primary,
                       const std::stop_token& stop);

// Warns of each slot in synchronized_standby_slots that no standby is reading. The primary holds back from a
// failover slot all changes that those standbys lack, and does not tell the reader why.
Findings check_awaited_standbys(Connection& primary);

// Checks that a standby which is itself read keeps the primary from removing what its slot needs. `level` is
// that of the finding that it does not even try.
Findings check_feedback(Connection& standby, Finding::Level level);

}  // namespace tailrace::postgres
