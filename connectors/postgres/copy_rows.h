#pragma once

#include <string>

#include "model/state.h"
#include "postgres/connection.h"
#include "postgres/protocol/cells.h"

namespace tailrace::postgres {

// The rows of one query after another, streamed through COPY, so that none but the current one is held.
class CopyRows {
 public:
  explicit CopyRows(Connection& connection) : connection_(connection) {}

  void start(const std::string& select, std::size_t column_count);

  // False at the end, which must be reached before the connection does anything else.
  bool next();

  // These last until the next call.
  const Cells& cells() const { return cells_; }
  KeyCursor cursor(const std::vector<std::size_t>& key) const;

 private:
  std::span<char> next_line();

  Connection& connection_;
  std::size_t column_count_ = 0;
  Cells cells_;
};

}  // namespace tailrace::postgres
