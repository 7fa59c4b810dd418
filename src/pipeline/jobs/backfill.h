#pragma once

#include "pipeline/jobs/chunk_merger.h"

namespace tailrace {

// A request's condition as SQL for the table that `reader` has open. Throws BadCondition.
std::string backfill_condition_sql(const std::string& where, const TablePtr& table, const Router& router,
                                   const TableReader& reader);

// Goes on with a backfill from its stored cursor, for about `slice`. Each chunk carries the job's progress,
// and the last one its end. Returns whether it is done.
bool continue_backfill(ChunkMerger& merger, TableReader& reader, const TableName& table, Job job,
                       Milliseconds slice);

}  // namespace tailrace
