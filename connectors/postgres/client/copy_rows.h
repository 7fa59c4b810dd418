#pragma once

#include <string>

#include "postgres/client/connection.h"
#include "postgres/protocol/cells.h"
#include "state/state.h"

namespace tailrace::postgres {

// Streams the rows of a query through COPY, so that only the current row is in memory. It can be started
// again for the next query.
class CopyRows {
 public:
  struct Options {
    std::string settings;           // Statements to run first.
    std::size_t extra_columns = 0;  // The number of cells that follow the row's own.
  };

  explicit CopyRows(Connection& connection) : connection_(connection) {}

  void start(const std::string& select, std::size_t column_count) { start(select, column_count, Options{}); }
  void start(const std::string& select, std::size_t column_count, const Options& options);

  // In place of start(), for a COPY that is the next of the statements of Connection::send().
  void await(std::size_t column_count);

  // Returns false at the end. The connection can run nothing else until then.
  bool next();

  // The cells are valid until the next call of next().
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
