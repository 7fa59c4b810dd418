#pragma once

#include <functional>
#include <optional>

#include "connector/chunk_size.h"
#include "connector/table_reader.h"
#include "pipeline/stream/stream_injector.h"
#include "routing/router.h"

namespace tailrace {

// Puts rows into the stream as they are now, with no key going back in time:
//
//   1. Note from now on which keys the stream writes.
//   2. Wait until the database shows all that was streamed before, so that no row is older than its record.
//   3. Read the rows, and then the end of the log.
//   4. Once the stream is there, no row is newer than its record either. Emit those whose keys it did not
//   write.
class ChunkMerger {
 public:
  struct Chunk {
    RowSelection selection;
    std::size_t rows = 0;
    KeyCursor last;  // Set if there are selection.rows_max of them.
    Clock::duration read_time{};
  };

  ChunkMerger(TableReader& reader, Router& router, StreamInjector& injector,
              std::optional<int> rows_per_second, std::stop_token stop);

  // `select` gets the table as it is and the number of rows to ask for; `step` makes the chunk's step of the
  // state. Either may be called again. Returns the chunk that went in, or throws TableMoved if there is no
  // such table.
  Chunk merge(const TableName& table,
              const std::function<RowSelection(const TableDescription&, std::size_t)>& select,
              const std::function<std::function<void(State&)>(const Chunk&)>& step);

  const Router& router() const { return router_; }

 private:
  bool read_rows(const TableDescription& table, Chunk& chunk, Batch& batch, std::vector<Hash128>& identities);
  void pace(std::size_t rows);

  TableReader& reader_;
  Router& router_;
  StreamInjector& injector_;
  std::optional<int> rows_per_second_;
  std::stop_token stop_;
  ChunkSize size_;
  Clock::time_point paced_until_ = Clock::now();
};

}  // namespace tailrace
