#pragma once

#include "pipeline/jobs/chunk_merger.h"

namespace tailrace {

// Does a repair: it decides what the table needs, which is usually a comparison, and then ends the job.
// `table` is its record, and `may_wait` says that the catalog has not yet had time to list a new table.
TurnResult run_repair(const JobTurn& turn, ChunkMerger& merger, const TableState& table, bool may_wait);

}  // namespace tailrace
