#pragma once

#include <vector>

#include "connector/finding.h"
#include "routing/router.h"

// Whether the rules that shape fields, keys and topics fit the tables as the catalog has them.
namespace tailrace {

// Gives a problem for each rule that does not fit. One that the pipeline has used before is passed over,
// since a migration of one table must not keep the others from being captured.
Findings refuse_unfit_fields(const std::vector<TablePtr>& tables, Router& router);

// Gives a warning for each rule that does not fit, which says what is sent instead.
Findings warn_of_unfit_fields(const std::vector<TablePtr>& tables, Router& router);

}  // namespace tailrace
