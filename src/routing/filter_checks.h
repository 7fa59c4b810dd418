#pragma once

#include <vector>

#include "config/settings.h"
#include "connector/finding.h"
#include "state/state.h"

// Whether the `where` and `skip_unchanged` of the rules fit the tables as the catalog has them.
namespace tailrace {

// For a start and for `check`: gives a problem for each rule that does not fit, and takes its table out of
// the list. A rule that `in_use` shows to have fitted before is passed over, since a migration of one table,
// or a new one, must not keep the others from being captured.
Findings refuse_unfit_filters(std::vector<TablePtr>& tables, const Settings& settings,
                              const TableStates& in_use);

// Takes out the tables whose `where` does not fit, with a warning for each. It also warns of a
// `skip_unchanged` that does not, which only means that more is sent.
Findings withhold_unfit_filters(std::vector<TablePtr>& tables, const Settings& settings);

}  // namespace tailrace
