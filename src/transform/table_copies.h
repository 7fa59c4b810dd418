#pragma once

#include <string>
#include <utility>
#include <vector>

#include "state/state.h"

// Tells a copy of a table with hidden columns by the names of its columns.
namespace tailrace {

struct Original {
  const HiddenTable& logged;
  const HiddenTable& today;   // With what the catalog has said since.
  bool has_vanished = false;  // It went with no log to say where, so a new table may be the same one.
};

// The columns of `shape` that are, or may be, hidden ones of the original, each with that one. None if it is
// no copy.
std::vector<std::pair<std::string, FollowedColumn>> copied_columns(const Original& original,
                                                                   const TableSchema& shape);

// Whether one of the `clear` columns of `shape` could be a copy, had the table changed since it was last
// seen.
bool may_become_original(const HiddenTable& table, const TableSchema& shape,
                         const std::vector<std::string>& clear);

}  // namespace tailrace
