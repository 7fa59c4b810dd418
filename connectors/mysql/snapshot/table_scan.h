#pragma once

#include <array>
#include <optional>
#include "model/change.h"
#include "mysql/client/connection.h"
#include "mysql/codec/source_info.h"
#include "mysql/position/log_position.h"
#include "mysql/snapshot/row_sql.h"

namespace tailrace::mysql {

// A read with no row, made now. It points into both arguments.
Change read_at(const FilePlace& place, std::array<Value, origin_count>& origin);

// Decodes the result of a query for a table's SELECT list, row by row. For one thread.
class RowReader {
 public:
  // Each row is `blank` with the table and its values.
  explicit RowReader(Change blank) : change_(std::move(blank)) {}

  // Both must last until next() gives null.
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
