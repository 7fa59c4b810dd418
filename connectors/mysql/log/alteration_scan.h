#pragma once

#include <functional>
#include <stop_token>

#include "model/table.h"
#include "mysql/client/connection.h"
#include "mysql/position/log_position.h"

namespace tailrace::mysql {

// Reads the binlog from `from` to its end on a connection of its own, and passes each statement's alterations
// to `take`. It ends early once `goes_on` returns false for the place that it has reached.
void scan_alterations(const Connection& sibling, const LogPosition& from,
                      const std::function<bool(const FilePlace&)>& goes_on,
                      const std::function<void(const Alteration&)>& take, const std::stop_token& stop);

}  // namespace tailrace::mysql
