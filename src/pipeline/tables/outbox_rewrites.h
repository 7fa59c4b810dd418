#pragma once

#include "model/table.h"
#include "state/state.h"

namespace tailrace {

// An outbox's first read knows rows by their values, so it cannot go on once a migration has changed those.
// Where the log has no statements, only a look at the catalog shows such a migration.

// Whether the first read is not over, and values that it knows rows by may differ in `now`. Those are the
// values of `key`, or all if that is empty.
bool spoils_first_read(const TableState& stored, const Fingerprint& now, const std::vector<std::string>& key);

// Whether the rows that `shape` reads were written anew since the last look. The read must await the next.
bool is_rewritten_unseen(const TableSchema& shape, const TableStates& tables);

}  // namespace tailrace
