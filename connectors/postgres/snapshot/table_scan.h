#pragma once

#include <optional>

#include "connector/table_reader.h"
#include "postgres/catalog/captured_table.h"
#include "postgres/client/copy_rows.h"
#include "postgres/codec/origin_fields.h"
#include "postgres/snapshot/heap_range.h"

namespace tailrace::postgres {

// Returns a read with no row yet, stamped with `lsn`, the server's time and its next transaction id. It
// points into `origin`.
Change read_at(Connection& connection, Lsn lsn, OriginFields& origin);

enum class ScanOrder : std::uint8_t { key, heap };

// Reads the published rows of a selection, with no sort on the server. It changes the planner's settings
// until the transaction or its savepoint ends.
class TableScan {
 public:
  explicit TableScan(Connection& connection) : connection_(connection) {}

  // The table must last until the rows are read.
  void start(const CapturedTable& table, const RowSelection& selection, ScanOrder order);

  // Returns false at the end. The connection can run nothing else until then.
  bool next();

  // These describe the row that next() has just reached.
  Row decode(Arena& arena) const { return table_->decoder.decode(rows_.cells(), arena); }
  KeyCursor key() const { return rows_.cursor(table_->decoder.schema()->key); }
  KeyCursor cursor() const { return range_ ? range_->cursor() : key(); }

 private:
  Connection& connection_;
  CopyRows rows_{connection_};
  const CapturedTable* table_ = nullptr;
  std::optional<HeapRange> range_;
};

}  // namespace tailrace::postgres
