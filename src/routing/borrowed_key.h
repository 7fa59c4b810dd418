#pragma once

#include <memory>
#include <string>
#include <vector>

#include "format/encoder.h"

namespace tailrace {

// The table with these columns as its key. Null if it lacks one of them.
TablePtr keyed_by(const TableSchema& table, const std::vector<std::string>& columns);

// Encodes the changes of a table that has lost its key under the key that it had. `table` has that key, and
// `inner` is its encoder.
//
// Rows may share the key meanwhile, so one that goes does not show that its key has gone. This therefore
// sends no delete, and no row with a null in the key. A repair must follow once the table has a key again.
std::unique_ptr<TableEncoder> with_borrowed_key(TablePtr table, std::unique_ptr<TableEncoder> inner);

}  // namespace tailrace
