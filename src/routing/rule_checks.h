#pragma once

#include "connector/finding.h"
#include "routing/router.h"

namespace tailrace {

// Refuses rules that do not fit their tables, and warns of keys that the format cannot keep apart, since
// compaction would take two rows for one. The router must have been resumed with these tables.
Findings check_rules(const std::vector<TablePtr>& tables, const Settings& settings, Router& router);

// Whether a rule's match has a typo in the schema or in the table, and names no table as it stands.
bool nearly_matches(const Pattern& match, const TableName& table, const std::vector<TablePtr>& tables);

}  // namespace tailrace
