#pragma once

#include <vector>

#include "config/settings.h"
#include "model/table.h"
#include "pipeline/finding.h"

namespace tailrace {

// Warns of keys that the format cannot keep apart: compaction would take two rows for one.
Findings judge_keys(const std::vector<TablePtr>& tables, const FormatSettings& format);

}  // namespace tailrace
