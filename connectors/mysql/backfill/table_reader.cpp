#include "mysql/backfill/table_reader.h"

#include <fmt/core.h>

#include "base/text.h"
#include "mysql/catalog/tables.h"
#include "mysql/client/errors.h"
#include "mysql/client/sql.h"
#include "mysql/snapshot/consistent_read.h"

namespace tailrace::mysql {

OnlineReader::OnlineReader(std::unique_ptr<Connection> connection, std::atomic<std::uint64_t>& zero_dates,
                           std::map<TableName, ColumnNames> keys, std::stop_token stop)
    : session_(std::move(connection), zero_dates),
      connection_(*session_.connection),
      server_(load_server(connection_)),
      keys_(std::move(keys)),
      stop_(std::move(stop)),
      horizon_(connection_, server_) {
  connection_.query("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ");
}

// The transaction's view is made by its first read of rows, and so after the lock.
bool OnlineReader::begin_with_lock(const TableName& table) {
  connection_.set_lease(connection_.limits().short_lease);
  for (;; check_stop(stop_)) {
    try {
      connection_.query("START TRANSACTION READ ONLY");
      connection_.query(fmt::format("SELECT 1 FROM {} LIMIT 0", sql_name(table)));
      return true;
    } catch (const ServerError& error) {
      if (!error.is_stale_name() && !error.is_lock_wait()) throw;
      connection_.query("ROLLBACK");
      if (error.is_stale_name()) return false;
    }
  }
}

std::optional<TableDescription> OnlineReader::open(const TableName& table) {
  // A writer holds its lock on the table until its commit is visible.
  if (horizon_.needs_lock() && load_table(connection_, table))
    begin_consistent_read(connection_, server_, {table}, 0, {}, stop_);
  std::optional<CatalogTable> catalog =
      begin_with_lock(table) ? load_table(connection_, table) : std::nullopt;
  if (!catalog || !catalog->holds_rows()) {
    close();
    return std::nullopt;
  }
  table_.emplace(std::move(*catalog), keys_[table], session_.codec);
  rows_.emplace(blank_read());
  return TableDescription{table_->decoder().schema(), table_->key_order(), table_->catalog().rows_estimated};
}

void OnlineReader::close() {
  connection_.query("COMMIT");
  connection_.set_lease({});
}

SqlQuoting OnlineReader::quoting() const {
  return {.name = sql_name, .text = sql_text};
}

std::optional<KeyCursor> OnlineReader::key_after(const KeyCursor& after, std::size_t count) {
  rows_->start(connection_, *table_,
               fmt::format("{} LIMIT 1 OFFSET {}", table_->select_rows({.after = after}), count - 1));
  std::optional<KeyCursor> key;
  while (rows_->next()) key = rows_->cursor();
  return key;
}

void OnlineReader::select(const RowSelection& selection) {
  std::vector<std::string> terms{table_->range_condition(selection.range),
                                 table_->key_list_condition(selection.keys), selection.where};
  std::erase(terms, "");
  rows_->start(connection_, *table_,
               fmt::format("SELECT {} {} LIMIT {}", table_->decoder().select_list(),
                           table_->ordered_rows(join(terms, " AND ")), selection.rows_max));
}

// Not by GTIDs: a commit is visible a moment before it counts as executed, but it is in the file by then.
Position OnlineReader::log_end() {
  return LogPosition{.server = connection_.server(), .place = load_log_status(connection_, server_).end.place}
      .stored();
}

std::int64_t OnlineReader::now_us() {
  const auto text =
      connection_.query_cell("SELECT TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6))");
  return parse_integer<std::int64_t>(text.value_or("")).value_or(0);
}

Change OnlineReader::blank_read() {
  place_ = load_log_status(connection_, server_).end.place;
  Change blank = read_at(place_, origin_);
  blank.incremental = true;
  return blank;
}

}  // namespace tailrace::mysql
