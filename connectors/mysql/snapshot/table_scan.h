#pragma once

#include <array>
#include <optional>
#include "model/change.h"
#include "mysql/client/connection.h"
#include "mysql/codec/source_info.h"
#include "mysql/position/log_position.h"
#include "mysql/snapshot/row_sql.h"

namespace tailrace::mysql {

// Returns a read with no row yet, stamped with the present time and `place`. It points into both arguments.
Change read_at(const FilePlace& place, std::array<Value, origin_count>& origin);

// Runs a query for a table's SELECT list, and decodes its result row by row. Only one thread may use it.
class TableScan {
 public:
  // Each row is returned as a copy of `blank`, with the table and the values filled in.
  explicit TableScan(Change blank) : change_(std::move(blank)) {}

  // The session and the table must stay valid until next() returns null.
  void start(Connection& session, const KeyedTable& table, const std::string& sql);
  const Change* next();

  // The key of the row that next() last returned.
  KeyCursor cursor() const { return table_->decoder().cursor(*cells_); }

 private:
  Connection* session_ = nullptr;
  const KeyedTable* table_ = nullptr;
  std::optional<Cells> cells_;
  Arena arena_;
  Change change_;
};

}  // namespace tailrace::mysql
