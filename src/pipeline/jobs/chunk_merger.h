#pragma once

#include <functional>
#include "connector/chunk_size.h"
#include "pipeline/jobs/job_context.h"
#include "routing/outbox_tracker.h"

namespace tailrace {

// Puts a table's present rows into the stream, a chunk at a time, so that no key goes back in time:
//
//   1. Open a window, which notes the keys that the stream writes from now on.
//   2. Wait until the database shows all that was streamed before, so that no row is older than its record.
//   3. Read the rows, and then the end of the log.
//   4. Once the stream is there, no row is newer than its record either. Send those whose keys it did not
//   write.
class ChunkMerger {
 public:
  struct Chunk {
    RowSelection selection;
    std::size_t rows = 0;
    KeyCursor last;  // The last row's cursor, if there are selection.rows_max rows.
    Clock::duration read_time{};
  };

  // Chooses the rows, given the table as it is now and the number to ask for.
  using Select = std::function<RowSelection(const TableDescription&, std::size_t)>;
  // Gives the events to be committed with the chunk.
  using Progress = std::function<TableEvents(const Chunk&)>;

  ChunkMerger(TableName table, const JobContext& context);

  const TableName& table() const { return table_; }

  // Returns the chunk that went in, or nothing if there is no such table or the job was given up. Either
  // function may be called again.
  std::optional<Chunk> merge(const JobTurn& turn, const Select& select, const Progress& progress);

 private:
  bool read_rows(const JobTurn& turn, const TablePtr& shape, Chunk& chunk, Batch& batch,
                 std::vector<Hash128>& identities, OutboxTracker* outbox);

  TableName table_;
  ChunkSize size_;  // What it has learnt of the table's rows is kept from one turn to the next.
};

}  // namespace tailrace
