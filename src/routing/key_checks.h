#pragma once

#include "connector/finding.h"
#include "routing/router.h"

namespace tailrace {

// Refuses rules that do not fit their tables, and warns of keys that the format cannot keep apart: compaction
// would take two rows for one.
Findings check_keys(const std::vector<TablePtr>& tables, const Settings& settings, Router& router);

}  // namespace tailrace
