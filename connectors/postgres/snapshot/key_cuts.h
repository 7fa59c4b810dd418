#pragma once

#include <vector>

#include "postgres/snapshot/heap_layout.h"

namespace tailrace::postgres {

// Returns distinct keys in rising order that cut the table into at most `ranges` ranges of similar size. They
// come from a sample of its pages. The table must be locked.
std::vector<KeyCursor> find_key_cuts(Connection& connection, const CapturedTable& table,
                                     const TableSize& size, std::size_t ranges);

}  // namespace tailrace::postgres
