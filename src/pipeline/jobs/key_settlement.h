#pragma once

#include "pipeline/jobs/job_context.h"

namespace tailrace {

// A job reads a table as it is now, but no row in the log need have shown the key that it has now.

// Whether the state needs to learn nothing from `shape`, which the job has just got from the catalog.
bool is_key_settled(const JobTurn& turn, const TableState& table, const TablePtr& shape);

// Gives the topic the key that the table has now, once the stream has passed all rows under earlier ones.
// That ends the turn, since it can change the table's jobs. Throws KeyChanged if the key may not change.
TurnResult settle_key(const JobTurn& turn);

}  // namespace tailrace
