#include "postgres/online/online_reader.h"

#include <utility>

#include <fmt/core.h>

#include "postgres/catalog/server.h"
#include "postgres/errors.h"
#include "postgres/row_sql.h"
#include "postgres/sql.h"

namespace tailrace::postgres {

OnlineReader::OnlineReader(const SourceSettings& settings, std::string publication, TableStates stored,
                           StreamedTransactions* streamed, std::stop_token stop)
    : connection_(settings, Connection::Mode::ordinary, std::move(stop)),
      publishing_{.by = publication.empty() ? Publishing::By::nobody : Publishing::By::owner,
                  .name = std::move(publication)},
      stored_(std::move(stored)),
      streamed_(streamed) {}

void OnlineReader::expect_streamed() {
  if (streamed_) expected_mark_ = streamed_->mark();
}

void OnlineReader::expect_open_transactions() {
  // Only a new id is sure to be above those of all open transactions. A standby shows what it has replayed.
  const Result result = connection_.query("SELECT pg_current_xact_id() WHERE NOT pg_is_in_recovery()");
  if (!result.empty()) expected_xid_ = result.first().text(0);
}

bool OnlineReader::sees_expected() {
  if (!expected_xid_.empty()) {
    const std::string ended =
        fmt::format("SELECT pg_snapshot_xmin(pg_current_snapshot()) >= {}::xid8", sql::text(expected_xid_));
    if (connection_.query(ended).first().text(0) != "t") return false;
    expected_xid_.clear();
  }
  return streamed_ == nullptr || streamed_->are_visible(connection_, expected_mark_);
}

// Each later statement takes its own snapshot, so none is older than the lock, and no rewrite can hide the
// rows.
std::optional<Oid> OnlineReader::begin_with_lock(const TableName& table) {
  for (;; check_stop(connection_.stop())) {
    try {
      return connection_
          .query(fmt::format("BEGIN READ ONLY; {}; SELECT FROM {} LIMIT 0; SELECT {}::regclass::oid AS oid",
                             brief_lock_waits, sql::name(table), sql::text(sql::name(table))))
          .first()
          .oid("oid");
    } catch (const ServerError& error) {
      if (!error.is_unknown_name() && !error.is_lock_timeout()) throw;
      connection_.query("ROLLBACK");
      if (error.is_unknown_name()) return std::nullopt;
    }
  }
}

std::optional<TableDescription> OnlineReader::open(const TableName& table) {
  const std::optional<Oid> oid = begin_with_lock(table);
  if (!oid) return std::nullopt;
  const CatalogTable catalog = load_tables(connection_, {&*oid, 1}).at(*oid);
  refresh_publication(catalog);
  change_ = blank_read();
  table_ = describe_tables(connection_, connection_.database(), {{table, catalog}}, publishing_, stored_)
               .at(table);
  change_.table = table_->decoder.schema();
  return table_->description();
}

// Listing a large publication is slow, and what it says of a table seldom changes unless its columns do.
void OnlineReader::refresh_publication(const CatalogTable& table) {
  if (publishing_.by == Publishing::By::nobody) return;
  std::string shape = std::to_string(table.oid);
  for (const CatalogColumn& column : table.columns) shape += sql::name(column.name);
  const std::string before = std::exchange(shapes_[table.name], shape);
  if (before == shape) return;
  const bool is_listed = publishing_.publication && publishing_.publication->tables.contains(table.name);
  if (before.empty() && is_listed &&
      publishing_.publication->tables.at(table.name).columns_of(table).size() == table.columns.size()) {
    return;
  }
  connection_.query("SAVEPOINT listing");
  publishing_.publication = load_publication(connection_, publishing_.name);
  connection_.query("ROLLBACK TO listing");
}

std::optional<KeyCursor> OnlineReader::key_after(const KeyCursor& after, std::size_t count) {
  const Result result = connection_.query(select_key_after(*table_, after, count));
  if (result.empty()) return std::nullopt;
  KeyCursor key;
  for (int column = 0; column < std::ssize(table_->key.columns); ++column)
    key.push_back(result.first().text(column));
  return key;
}

void OnlineReader::select(const RowSelection& selection) {
  if (!selection.where.empty()) {
    // It must stand alone, so that no stray parenthesis can free it from the key range.
    connection_.query_one(
        fmt::format("SELECT {} WHERE {}\nLIMIT 0", from_clause(table_->catalog), selection.where));
  }
  rows_.start(select_rows(*table_, selection), table_->columns.size());
}

const Change* OnlineReader::next() {
  if (!rows_.next()) return nullptr;
  arena_.reset();
  change_.after = table_->decoder.decode(rows_.cells(), arena_);
  return &change_;
}

Position OnlineReader::log_end() {
  return reachable_wal_end(connection_).position();
}

std::int64_t OnlineReader::now_us() {
  return connection_.query("SELECT (extract(epoch FROM clock_timestamp()) * 1000000)::int8 AS time_us")
      .first()
      .integer("time_us");
}

Change OnlineReader::blank_read() {
  Change blank{.incremental = true};
  origin_.stamp_read(blank, connection_, wal_end(connection_));
  return blank;
}

}  // namespace tailrace::postgres
