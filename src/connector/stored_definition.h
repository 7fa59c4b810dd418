#pragma once

#include "base/error.h"
#include "base/text.h"
#include "model/table.h"

namespace tailrace {

// The error for a TableState::definition that its source cannot read.
inline Failure unreadable_definition(const TableName& table) {
  return Failure(
      "the stored definition of " + printable(table.dotted()) + " is from a newer tailrace, or damaged",
      "run the version of tailrace that stored it, or a later one");
}

}  // namespace tailrace
