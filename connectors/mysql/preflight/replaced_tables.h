#pragma once

#include <stop_token>
#include <vector>

#include "mysql/preflight/preflight.h"

namespace tailrace::mysql {

// Finds SourceReport::replaced. It reads the backlog only if some table has another key than is stored, and
// gives up after a while.
std::vector<TableName> find_replaced_tables(const Connection& connection, const Preflight& preflight,
                                            const State& state, const std::stop_token& stop);

}  // namespace tailrace::mysql
