#pragma once

#include <cstdint>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "base/interface.h"
#include "model/change.h"
#include "model/state.h"

namespace tailrace {

struct TableDescription {
  TablePtr schema;
  std::string key_order;  // Cursors taken under another order are worthless.
  std::uint64_t rows_estimated = 0;
};

struct RowSelection {
  KeyRange range;
  std::vector<KeyCursor> keys;  // If there are any, only these.
  std::string where;            // A condition in the database's SQL, from the user.
  std::size_t rows_max = 0;
};

// Reads keyed tables as they are now, a chunk in each short transaction, while they are written. For one
// thread.
class TableReader : public Interface {
 public:
  // A database logs a commit before it shows it, so a read can be older than the log. These two name
  // transactions, and sees_expected() says whether every read from now on will show all those that were
  // named.
  virtual void expect_streamed() = 0;           // Those that this process's log reader has begun.
  virtual void expect_open_transactions() = 0;  // Those that are open now, whoever reads the log.
  virtual bool sees_expected() = 0;

  // Begins a transaction in which the table keeps its shape. Nothing, and no transaction, if the table is
  // known not to exist. After an exception the reader is of no more use.
  virtual std::optional<TableDescription> open(const TableName& table) = 0;

  // The key that lies `count` keys past `after`, if the table goes that far.
  virtual std::optional<KeyCursor> key_after(const KeyCursor& after, std::size_t count) = 0;

  // The rows come in key order from next(), which must be called until it gives null.
  virtual void select(const RowSelection& selection) = 0;
  virtual const Change* next() = 0;
  virtual KeyCursor cursor() const = 0;  // Of the row that next() has just given.

  virtual void close() = 0;

  // As Source::log_end(): past every transaction that a read has shown so far.
  virtual Position log_end() = 0;
  // By the clock that gives commits their times.
  virtual std::int64_t now_us() = 0;

  // An incremental read with no row, for events that have no change behind them. It lasts until the next
  // open().
  virtual Change blank_read() = 0;
};

// Waits until sees_expected(), and says so in the log if that takes long.
void await_expected(TableReader& reader, const std::stop_token& stop);

}  // namespace tailrace
