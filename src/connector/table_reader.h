#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "base/interface.h"
#include "model/change.h"
#include "state/state.h"

namespace tailrace {

struct TableDescription {
  TablePtr schema;
  std::string key_order;  // Names the order of keys. A cursor is valid only under its own.
  std::uint64_t rows_estimated = 0;

  // Set by a snapshot that can also read a keyed table in the order in which its rows are stored. It gives
  // the ranges for that, going on from `stored` where it can; or nothing, and the table is read in key order.
  // `sends_updates` says that a row which an update moves gets a record from the log.
  std::function<std::optional<SnapshotProgress>(const SnapshotProgress& stored, std::size_t ranges_max,
                                                bool sends_updates)>
      plan_by_storage;
};

// How to compare a column whose type has operators that a bare symbol would not find.
struct ColumnOperators {
  std::string cast;                                           // Follows the column's name.
  std::map<std::string, std::string, std::less<>> by_symbol;  // The SQL in place of "=", "LIKE" and so on.
};

// How a database wants names and text in its statements.
struct SqlQuoting {
  std::string (*name)(std::string_view) = nullptr;
  std::string (*text)(std::string_view) = nullptr;
  std::map<std::string, ColumnOperators> operators;  // By column.
};

struct RowSelection {
  KeyRange range;
  std::vector<KeyCursor> keys;  // If there are any, only these.
  std::string where;            // As condition_sql() gives it.
  std::size_t rows_max = 0;
};

// Values that a person has typed, as the database would store them. The table need not have such a row.
struct TypedRow {
  Row values;
  KeyCursor key;  // Empty unless every column of the table's key has a value.
};

// Reads keyed tables as they are now, a chunk in each short transaction, while they are written. For one
// thread.
class TableReader : public Interface {
 public:
  // A database logs a commit before readers can see it, so a read can be older than the log. The first three
  // add transactions to those that are expected. sees_expected() says whether every read from now on will
  // show all of those that have committed.
  virtual void expect_streamed() = 0;           // Those that this process's log reader has begun.
  virtual void expect_open_transactions() = 0;  // Those that are open now, whoever reads the log.
  // The same, but it may leave out those that cannot have written to this table.
  virtual void expect_writers_of(const TableName& /*table*/) { expect_open_transactions(); }
  virtual bool sees_expected() = 0;

  // Begins a transaction in which the table keeps its shape. Nothing, and no transaction, if the table is
  // known not to exist. After an exception the reader is of no more use.
  virtual std::optional<TableDescription> open(const TableName& table) = 0;

  // Until close(), has ranges, cursors and rows follow the order in which the rows are stored, if key order
  // would cost the database much more. `order_so_far` is that of the cursor to go on from, or empty. Returns
  // what takes the place of key_order, or nothing if it stays with keys. An update can move a row from ahead
  // of such a cursor to behind it, so this is only for callers that get every update from the log.
  virtual std::optional<std::string> use_storage_order(const std::string& /*order_so_far*/) {
    return std::nullopt;
  }

  virtual SqlQuoting quoting() const = 0;

  // The key that lies `count` keys past `after`, if the table goes that far. In storage order it is a place
  // about that far on, and every range must end at one that this gave.
  virtual std::optional<KeyCursor> key_after(const KeyCursor& after, std::size_t count) = 0;

  // The rows come in order from next(), which must be called until it gives null. Those of listed keys may
  // come in any order.
  virtual void select(const RowSelection& selection) = 0;
  virtual const Change* next() = 0;
  // For the row that next() has just given: where to go on from, and its key. They differ only in storage
  // order.
  virtual KeyCursor cursor() const = 0;
  virtual KeyCursor key() const { return cursor(); }

  // A row of the open table's shape, with these texts in the named columns and null in the others. It lasts
  // until the next call. Nothing if a column cannot hold its text, and then the reader is of no more use.
  virtual std::optional<TypedRow> row_with(const std::map<std::string, std::string>& /*texts*/) { return {}; }

  virtual void close() = 0;

  // As Source::log_end(): past every transaction that a read has shown so far.
  virtual Position log_end() = 0;
  // By the clock that gives commits their times.
  virtual std::int64_t now_us() = 0;

  // An incremental read with no row, for events that have no change behind them. It lasts until the next
  // open().
  virtual Change blank_read() = 0;
};

// Waits until sees_expected() holds, and says so in the log if that takes long.
void await_expected(TableReader& reader, const std::stop_token& stop);

}  // namespace tailrace
