#pragma once

#include <string>

#include "postgres/client/connection.h"
#include "postgres/protocol/cells.h"
#include "state/state.h"

namespace tailrace::postgres {

// The rows of one query after another, streamed through COPY, so that none but the current one is held.
class CopyRows {
 public:
  struct Options {
    std::string settings;           // Statements to run first.
    std::size_t extra_columns = 0;  // They come after the row's own.
  };

  explicit CopyRows(Connection& connection) : connection_(connection) {}

  void start(const std::string& select, std::size_t column_count) { start(select, column_count, Options{}); }
  void start(const std::string& select, std::size_t column_count, const Options& options);

  // False at the end, which must be reached before the connection does anything else.
  bool next();

  // These last until the next call.
  const Cells& cells() const { return cells_; }
  const Cells& extra_cells() const { return extra_cells_; }
  KeyCursor cursor(const std::vector<std::size_t>& key) const;

 private:
  std::span<char> next_line();

  Connection& connection_;
  std::size_t column_count_ = 0;
  Cells cells_;
  Cells extra_cells_;
};

}  // namespace tailrace::postgres
