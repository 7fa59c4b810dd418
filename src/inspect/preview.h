#pragma once

#include <cstdint>
#include <string>

#include "inspect/screen.h"
#include "inspect/subject.h"

namespace tailrace::inspect {

struct PreviewRequest {
  std::string table;
  std::uint64_t count = 0;  // Of rows.
  bool as_json = false;
};

// Prints the records that a snapshot would make of a table's first rows. It reads the stored state, for the
// columns that are hidden through renames. It changes nothing, and does not ask the registry.
void preview(const Subject& subject, const PreviewRequest& request, Output& out);

}  // namespace tailrace::inspect
