#pragma once

#include <optional>
#include <stop_token>
#include "mysql/catalog/server.h"
#include "mysql/position/continuity.h"

namespace tailrace::mysql {

RetainedLog load_retained_log(Connection& connection, const Server& server);

// Loads the retained log, and checks that it goes on from `position`. Throws Outage if the server is a
// replica that may yet catch up, and ServerError if it refuses the position.
Findings find_gaps(Connection& connection, const Server& server, const LogPosition& position,
                   const std::optional<SplitTransaction>& split, const std::stop_token& stop);

}  // namespace tailrace::mysql
