#pragma once

#include <vector>

#include "config/settings.h"
#include "connector/finding.h"
#include "transform/hidden_columns.h"

namespace tailrace {

// Refuses a rule that would leave a column in the clear through a slip of the pen, and warns of columns that
// are hidden though no rule names them. `hidden` must have noted the tables.
Findings check_hiding(const std::vector<TablePtr>& tables, const TableSettings& settings,
                      const HiddenColumns& hidden);

}  // namespace tailrace
