#pragma once

#include "pipeline/upkeep/chunk_merger.h"

namespace tailrace {

// Goes on with a backfill from its stored cursor, for about `slice`. Each chunk carries the job's progress,
// and the last one its end. Returns whether it is done.
bool continue_backfill(ChunkMerger& merger, TableReader& reader, const TableName& table, Job job,
                       Milliseconds slice);

}  // namespace tailrace
