#pragma once

#include <memory>
#include "connector/finding.h"
#include "connector/server_role.h"
#include "mysql/client/connection.h"

// Finds out which server is the primary, and whether the others could take its place.
namespace tailrace::mysql {

// Whether the server is a replica that is applying another server's log.
bool is_applying(Connection& connection);

// `settings` must outlive it.
std::unique_ptr<RoleProbe> open_role_probe(const SourceSettings& settings, const std::stop_token& stop);

// Reports what would keep the pipeline from going on if the replica were promoted.
Findings check_standby(const SourceSettings& standby, const SourceSettings& primary,
                       const std::stop_token& stop);

}  // namespace tailrace::mysql
