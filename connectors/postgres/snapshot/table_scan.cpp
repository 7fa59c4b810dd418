#include "postgres/snapshot/table_scan.h"

#include <fmt/core.h>

#include "postgres/snapshot/heap_layout.h"
#include "postgres/snapshot/row_sql.h"

namespace tailrace::postgres {
namespace {

// SQL promises no order without a sort. These settings leave the planner only the scans that begin at a
// range's first page and go forward, and HeapRange::pass() checks that the rows do come in that order.
constexpr const char* pages_in_order =
    "SET LOCAL enable_indexscan = off; SET LOCAL enable_indexonlyscan = off; SET LOCAL enable_bitmapscan = "
    "off; "
    "SET LOCAL enable_tidscan = on; SET LOCAL synchronize_seqscans = off; SET LOCAL enable_seqscan = {}";

// A bitmap scan visits each page once, however many of the keys it holds.
constexpr const char* keys_by_page = "SET LOCAL enable_indexscan = off; SET LOCAL enable_seqscan = off";

}  // namespace

Change read_at(Connection& connection, Lsn lsn, OriginFields& origin) {
  const Result now = connection.query(
      "SELECT (extract(epoch FROM now()) * 1000000)::int8 AS time_us,"
      " pg_snapshot_xmax(pg_current_snapshot())::text::numeric % 4294967296 AS xid");
  Change read{.time_us = now.first().integer("time_us")};
  origin.begin(now.first().oid("xid"), std::nullopt);
  origin.stamp(read, lsn);
  return read;
}

void TableScan::start(const CapturedTable& table, const RowSelection& selection, ScanOrder order) {
  table_ = &table;
  range_.reset();
  const std::size_t count = table.columns.size();
  if (order == ScanOrder::key) {
    // A list of keys is short, and sorting its rows costs less than walking the whole index.
    rows_.start(select_rows(table, selection), count, {.settings = selection.keys.empty() ? no_sorts : ""});
  } else if (!selection.keys.empty()) {
    rows_.start(select_unordered(table, selection), count, {.settings = keys_by_page});
  } else {
    range_.emplace(table.catalog, selection.range);
    std::vector<std::string> places{"ctid"};
    if (table.catalog.partitioned) places.emplace_back("tableoid");
    const bool finds_pages = connection_.server_version() >= page_ranges_since_version;
    rows_.start(select_pages(table, selection, range_->condition(), places), count,
                {.settings = fmt::format(pages_in_order, finds_pages ? "off" : "on"),
                 .extra_columns = places.size()});
  }
}

bool TableScan::next() {
  if (!rows_.next()) return false;
  if (range_) range_->pass(rows_.extra_cells().front().text(), rows_.extra_cells().back().text());
  return true;
}

}  // namespace tailrace::postgres
