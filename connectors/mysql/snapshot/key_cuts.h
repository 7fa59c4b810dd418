#pragma once

#include <vector>
#include "mysql/client/connection.h"
#include "mysql/snapshot/row_sql.h"

namespace tailrace::mysql {

// Returns distinct keys in rising order that cut the table into at most `ranges_max` ranges of similar size.
// Every statement is short, so that none holds up DDL.
std::vector<KeyCursor> find_key_cuts(Connection& connection, const KeyedTable& table, std::size_t ranges_max);

}  // namespace tailrace::mysql
