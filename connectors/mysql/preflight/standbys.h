#pragma once

#include <memory>
#include "connector/finding.h"
#include "connector/server_role.h"
#include "mysql/client/connection.h"

// Which server is the primary, and whether the others could take its place.
namespace tailrace::mysql {

// Whether a thread of the server applies another's log.
bool is_applying(Connection& connection);

// `settings` must outlive it.
std::unique_ptr<RoleProbe> open_role_probe(const SourceSettings& settings, const std::stop_token& stop);

Findings check_standby(const SourceSettings& standby, const SourceSettings& primary,
                       const std::stop_token& stop);

}  // namespace tailrace::mysql
