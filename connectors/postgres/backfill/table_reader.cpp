#include "postgres/backfill/table_reader.h"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "connector/table_lock.h"
#include "postgres/catalog/server.h"
#include "postgres/client/errors.h"
#include "postgres/client/sql.h"
#include "postgres/snapshot/heap_layout.h"
#include "postgres/snapshot/row_sql.h"

namespace tailrace::postgres {
namespace {

// Lists the comparison operators of each column whose type is not built in. Only operators with the type's
// own schema and owner count, so that another role cannot have its code run by adding one.
constexpr const char* column_operators_query = R"(
  WITH RECURSIVE under (name, type) AS (
    SELECT attname, atttypid FROM pg_attribute WHERE attrelid = {} AND attnum > 0 AND NOT attisdropped
    UNION ALL SELECT name, typbasetype FROM under JOIN pg_type d ON d.oid = type AND d.typtype = 'd')
  SELECT name, typtype = 'e' AS is_enum, nspname, coalesce(oprname, '') AS symbol
  FROM under JOIN pg_type t ON t.oid = type JOIN pg_namespace n ON n.oid = typnamespace
    LEFT JOIN pg_operator ON oprleft = type AND oprright = type AND oprnamespace = typnamespace
      AND oprowner = typowner AND oprname IN ('=', '<>', '<', '<=', '>', '>=', '~~')
  WHERE nspname <> 'pg_catalog' AND typtype <> 'd' AND (typtype = 'e' OR oprname IS NOT NULL))";

// Lists the transactions that have written to a table or to its partitions. A writer keeps its lock until its
// commit is visible.
constexpr const char* writers_query = R"(
  WITH RECURSIVE family (oid) AS (
    SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE nspname = {} AND relname = {}
    UNION SELECT inhrelid FROM family JOIN pg_inherits ON inhparent = family.oid
  ), locks AS MATERIALIZED (SELECT * FROM pg_locks WHERE granted)
  SELECT transactionid FROM locks WHERE locktype = 'transactionid' AND virtualtransaction IN (
    SELECT virtualtransaction FROM locks WHERE mode = 'RowExclusiveLock' AND relation IN (TABLE family)
      AND database = (SELECT oid FROM pg_database WHERE datname = current_database())))";

// An extension's operators are not on the search path, so a condition must name them. Otherwise citext would
// compare as text.
std::map<std::string, ColumnOperators> load_column_operators(Connection& connection,
                                                             const CatalogTable& table) {
  std::map<std::string, ColumnOperators> operators;
  if (std::ranges::all_of(table.columns,
                          [](const CatalogColumn& column) { return column.type < first_user_oid; }))
    return operators;
  for (const ResultRow& row :
       connection.query(fmt::format(fmt::runtime(column_operators_query), table.oid))) {
    const CatalogColumn* column = table.column(row.text("name"));
    if (column == nullptr) continue;
    // A domain over an enum has no operators of its own.
    if (row.flag("is_enum") && column->is_domain) operators[column->name].cast = "::" + column->base_type_sql;
    if (const std::string symbol = row.text("symbol"); !symbol.empty()) {
      operators[column->name].by_symbol[symbol == "~~" ? "LIKE" : symbol] =
          fmt::format("OPERATOR({}.{})", sql::name(row.text("nspname")), symbol);
    }
  }
  return operators;
}

}  // namespace

PostgresTableReader::PostgresTableReader(const SourceSettings& settings, std::string publication,
                                         TableStates stored, StreamedTransactions* streamed,
                                         std::stop_token stop)
    : connection_(settings, Connection::Mode::ordinary, std::move(stop)),
      publishing_{.by = publication.empty() ? Publishing::By::nobody : Publishing::By::owner,
                  .name = std::move(publication)},
      stored_(std::move(stored)),
      streamed_(streamed) {}

void PostgresTableReader::expect_streamed() {
  if (streamed_) expected_mark_ = streamed_->mark();
}

void PostgresTableReader::expect_open_transactions() {
  // Take a new transaction id, since only that is sure to be above those of all open transactions. A standby
  // needs no wait, because it shows a commit as soon as it has replayed it.
  const Result result = connection_.query("SELECT pg_current_xact_id() WHERE NOT pg_is_in_recovery()");
  if (!result.empty()) expected_xid_ = result.first().text(0);
}

void PostgresTableReader::expect_writers_of(const TableName& table) {
  expected_writers_.clear();  // Those of a table whose job was given up must not hold up this one.
  for (const ResultRow& row :
       connection_.query(fmt::format(writers_query, sql::text(table.schema), sql::text(table.table))))
    expected_writers_.push_back(row.oid("transactionid"));
}

bool PostgresTableReader::sees_expected() {
  if (!expected_writers_.empty()) {
    const InvisibleTransactions invisible(connection_.query("SELECT pg_current_snapshot()").first().text(0));
    std::erase_if(expected_writers_, [&](std::uint32_t xid) { return !invisible.contains(xid); });
    if (!expected_writers_.empty()) return false;
  }
  if (!expected_xid_.empty()) {
    const std::string ended =
        fmt::format("SELECT pg_snapshot_xmin(pg_current_snapshot()) >= {}::xid8", sql::text(expected_xid_));
    if (connection_.query(ended).first().text(0) != "t") return false;
    expected_xid_.clear();
  }
  return streamed_ == nullptr || streamed_->are_visible(connection_, expected_mark_);
}

std::optional<TableDescription> PostgresTableReader::open(const TableName& table) {
  // The transaction is READ COMMITTED, so each later statement takes a snapshot that is newer than the lock.
  // Under an older snapshot, a table that was rewritten meanwhile would read as empty.
  const std::string begin =
      fmt::format("BEGIN READ ONLY; {}; SELECT FROM {} LIMIT 0; SELECT {}::regclass::oid AS oid",
                  brief_lock_waits, sql::name(table), sql::text(sql::name(table)));
  Oid oid = 0;
  const auto lock = [&] { oid = connection_.query(begin).first().oid("oid"); };
  if (!begin_with_lock<ServerError>(connection_, table, connection_.stop(), lock)) return std::nullopt;
  const CatalogTable catalog = load_tables(connection_, {&oid, 1})[oid];
  // The lock does not keep the table's schema from being renamed.
  if (catalog.name != table) throw Outage(table.dotted() + " was renamed while it was being opened");
  order_ = ScanOrder::key;
  refresh_publication(catalog);
  change_ = blank_read();
  table_ = describe_tables(connection_, connection_.database(), {{table, catalog}}, publishing_, stored_)
               .at(table);
  operators_ = load_column_operators(connection_, catalog);
  change_.table = table_->decoder.schema();
  return table_->description();
}

// Loads the publication again only if the table is new to this reader or its columns have changed, since
// listing a large publication is slow.
void PostgresTableReader::refresh_publication(const CatalogTable& table) {
  if (publishing_.by == Publishing::By::nobody) return;
  std::string shape = std::to_string(table.oid);
  for (const CatalogColumn& column : table.columns) shape += sql::name(column.name);
  const std::string before = std::exchange(shapes_[table.name], shape);
  if (before == shape) return;
  const Publication* const carrier = publishing_.carrier_of(table.name);
  if (before.empty() && carrier != nullptr &&
      carrier->tables.at(table.name).columns_of(table).size() == table.columns.size()) {
    return;
  }
  publishing_.load(connection_);
  std::erase_if(shapes_, [&](const auto& entry) {
    return publishing_.carrier_of(entry.first) == nullptr && entry.first != table.name;
  });
}

std::optional<std::string> PostgresTableReader::use_storage_order(const std::string& order_so_far) {
  const CatalogTable& table = table_->catalog;
  const bool is_begun = !order_so_far.empty();
  if ((is_begun && !is_heap_order(order_so_far)) ||
      connection_.server_version() < page_ranges_since_version ||
      !may_read_row_locations(connection_, table)) {
    return std::nullopt;
  }
  const bool goes_on = is_begun && heap_order_holds(order_so_far, table);
  if (!goes_on) {
    // A dropped partition restarts a read by pages, and that could happen so often that the read never ends.
    // Key order is not affected.
    if (is_begun && table.partitioned) return std::nullopt;
    const TableSize size = load_size(connection_, table);
    if (size.is_small() || !is_scattered(connection_, *table_, size)) return std::nullopt;
  }
  order_ = ScanOrder::heap;
  scattered_ = table.oid;
  return goes_on ? order_so_far : heap_order(table);
}

SqlQuoting PostgresTableReader::quoting() const {
  return {.name = sql::name, .text = sql::text, .operators = operators_};
}

// Returns the page boundary about `count` rows past `after`. It aims a little short, since a range of a
// partitioned table that is left half read has to be scanned again.
std::optional<KeyCursor> PostgresTableReader::page_after(const KeyCursor& after, std::size_t count) {
  constexpr std::uint64_t pages_max = 4096;
  constexpr std::uint64_t rows_per_page_if_unknown = 150;
  const HeapRange range(table_->catalog, {.after = after});
  if (range.is_begun())
    return range.end_page() ? std::optional(HeapRange::before_page(*range.end_page())) : std::nullopt;

  const TableSize size = load_size(connection_, table_->catalog);
  std::uint64_t table_pages = 1;
  std::uint64_t leaves_left = 0;
  for (const std::uint32_t pages : size.pages) {
    table_pages += pages;
    leaves_left += pages > range.first_page() ? 1 : 0;
  }
  if (leaves_left == 0) return std::nullopt;
  const std::uint64_t rows = table_->description().rows_estimated;
  const std::uint64_t rows_per_page = rows == 0 ? rows_per_page_if_unknown : rows / table_pages + 1;
  const std::uint64_t pages = std::min<std::uint64_t>(count * 3 / 4 / rows_per_page, pages_max);
  const std::uint64_t end = range.first_page() + std::max<std::uint64_t>(pages / leaves_left, 1);
  if (end >= size.pages_max()) return std::nullopt;
  return HeapRange::before_page(static_cast<std::uint32_t>(end));
}

std::optional<KeyCursor> PostgresTableReader::key_after(const KeyCursor& after, std::size_t count) {
  if (order_ == ScanOrder::heap) return page_after(after, count);
  const Result result =
      connection_.query(fmt::format("{}; {}", no_sorts, select_key_after(*table_, after, count)));
  if (result.empty()) return std::nullopt;
  KeyCursor key;
  for (int column = 0; column < std::ssize(table_->key.columns); ++column)
    key.push_back(result.first().text(column));
  return key;
}

void PostgresTableReader::select(const RowSelection& selection) {
  const bool lists_scattered_keys = !selection.keys.empty() && scattered_ == table_->catalog.oid;
  rows_.start(*table_, selection, lists_scattered_keys ? ScanOrder::heap : order_);
}

const Change* PostgresTableReader::next() {
  if (!rows_.next()) return nullptr;
  arena_.reset();
  change_.after = rows_.decode(arena_);
  return &change_;
}

Position PostgresTableReader::log_end() {
  return reachable_wal_end(connection_).position();
}

std::int64_t PostgresTableReader::now_us() {
  return connection_.query("SELECT (extract(epoch FROM clock_timestamp()) * 1000000)::int8 AS time_us")
      .first()
      .integer("time_us");
}

Change PostgresTableReader::blank_read() {
  Change blank = read_at(connection_, wal_end(connection_), origin_);
  blank.incremental = true;
  return blank;
}

}  // namespace tailrace::postgres
