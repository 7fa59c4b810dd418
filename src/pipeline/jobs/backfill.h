#pragma once

#include "pipeline/jobs/chunk_merger.h"

namespace tailrace {

// A request's condition as SQL for the table that `reader` has open. Throws BadCondition.
std::string backfill_condition_sql(const std::string& where, const TableSchema& table,
                                   const Transformer& transformer, const TableReader& reader);

// Goes on with a backfill from its stored cursor, for about Tuning::backfill_slice. Each chunk is committed
// with the job's progress, and the last one with its end.
TurnResult continue_backfill(const JobTurn& turn, ChunkMerger& merger);

}  // namespace tailrace
