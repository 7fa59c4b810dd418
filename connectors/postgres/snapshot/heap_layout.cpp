#include "postgres/snapshot/heap_layout.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/hash.h"
#include "postgres/client/sql.h"
#include "postgres/snapshot/row_sql.h"

namespace tailrace::postgres {
namespace {

constexpr std::string_view heap_order_prefix = "heap:";

// Sorts a sample by key, and counts the visits to each page. A run of rows that are neighbours in key order
// and share a page is one visit. Each extra visit to a page also interrupts the visit to another page, which
// is seldom in the sample. So at 0.3 extra visits for each page, key order costs nearly two passes over the
// table, counting the sample itself.
//
// An update that finds no room in its page moves the row away, and leaves a gap in the page's item numbers.
// Each page that is in order apart from such gaps allows two more visits. That keeps a table with ordinary
// updates in key order, which is still cheap for it, and is the only order that never reads a row twice.
constexpr const char* scatter_query = R"(
  SELECT coalesce(sum(visits - 1) > 0.3 * count(*) + 2 * count(*) FILTER (WHERE has_gaps AND visits <= 2), false)
    AS scattered
  FROM (
    SELECT count(*) FILTER (WHERE is_visit) AS visits, max(item) > count(*) AS has_gaps FROM (
      SELECT {0} AS page, (ctid::text::point)[1] AS item,
        {0} IS DISTINCT FROM lag({0}) OVER (ORDER BY {1}) AS is_visit {2}) sampled
    GROUP BY page) pages)";

void allow_sort_of(Connection& connection, double bytes) {
  connection.query(fmt::format("SET LOCAL work_mem = '{}kB'", 4096 + static_cast<std::int64_t>(bytes) / 128));
}

// Like sample_clause(), for an unpartitioned table. Its pages are evenly spaced, so it misses no patch that
// is as long as the step between them.
std::string even_sample_clause(Connection& connection, const CapturedTable& table, const TableSize& size,
                               double bytes) {
  allow_sort_of(connection, bytes);
  connection.query("SET LOCAL enable_tidscan = on");
  const std::int64_t step = std::max<std::int64_t>(size.heap_bytes / static_cast<std::int64_t>(bytes), 1);
  return fmt::format(
      "FROM (SELECT one.* FROM generate_series({}::int8, 0, -{}) pages (page), LATERAL ("
      "SELECT tableoid, ctid, {} {} t WHERE t.ctid >= format('(%s,0)', pages.page)::tid "
      "AND t.ctid < format('(%s,0)', pages.page + 1)::tid OFFSET 0) one) spaced",
      std::int64_t{size.pages_max()} - 1 - step / 2, step, sql::names(table.key.columns),
      from_clause(table.catalog));
}

// Returns the hash of the first partition's file, of the first two, and so on. The partitions are in the
// order of their OIDs, so adding a newer one keeps every earlier hash.
std::vector<std::string> heap_orders_by_leaf(const CatalogTable& table) {
  std::vector<std::string> orders;
  orders.reserve(table.leaves.size());
  std::uint64_t hash = 0;
  for (const CatalogLeaf& leaf : table.leaves) {
    hash = hash64(fmt::format("{}:{}", leaf.oid, leaf.file), hash);
    orders.push_back(fmt::format("{}{:016x}", heap_order_prefix, hash));
  }
  return orders;
}

}  // namespace

std::uint32_t TableSize::pages_max() const {
  return pages.empty() ? 0 : std::ranges::max(pages);
}

TableSize load_size(Connection& connection, const CatalogTable& table) {
  std::vector<Oid> leaves;
  leaves.reserve(table.leaves.size());
  for (const CatalogLeaf& leaf : table.leaves) leaves.push_back(leaf.oid);
  TableSize size;
  for (const ResultRow& row :
       connection.query(fmt::format("SELECT pg_table_size(leaf) AS whole, pg_relation_size(leaf) AS heap, "
                                    "current_setting('block_size') AS page FROM unnest({}) leaf",
                                    sql::oid_array(leaves)))) {
    size.bytes += row.integer("whole");
    size.heap_bytes += row.integer("heap");
    size.pages.push_back(static_cast<std::uint32_t>(row.integer("heap") / row.integer("page")));
  }
  return size;
}

std::string sample_clause(Connection& connection, const CatalogTable& table, const TableSize& size,
                          double bytes) {
  allow_sort_of(connection, bytes);
  return fmt::format("{} TABLESAMPLE SYSTEM ({})", from_clause(table),
                     100 * bytes / std::max(bytes, static_cast<double>(size.heap_bytes)));
}

bool may_read_row_locations(Connection& connection, const CatalogTable& table) {
  return connection
      .query(fmt::format("SELECT bool_and(has_column_privilege({}::oid, name, 'SELECT')) AS allowed "
                         "FROM unnest(ARRAY['ctid', 'xmin', 'tableoid']) name",
                         table.oid))
      .first()
      .flag("allowed");
}

bool is_scattered(Connection& connection, const CapturedTable& table, const TableSize& size) {
  // The sample is large because, with narrow rows, one scattered page in 400 can double the cost of key
  // order.
  constexpr std::int64_t sampled_bytes_max = 4 << 20;
  const auto bytes = static_cast<double>(std::min(size.heap_bytes / 6, sampled_bytes_max));
  const bool finds_pages =
      !table.catalog.partitioned && connection.server_version() >= page_ranges_since_version;
  const std::string sample = finds_pages ? even_sample_clause(connection, table, size, bytes)
                                         : sample_clause(connection, table.catalog, size, bytes);
  return connection
      .query(fmt::format(fmt::runtime(scatter_query), "ARRAY[tableoid::int8, (ctid::text::point)[0]::int8]",
                         sql::names(table.key.columns), sample))
      .first()
      .flag("scattered");
}

std::string heap_order(const CatalogTable& table) {
  return heap_orders_by_leaf(table).back();
}

bool is_heap_order(std::string_view order) {
  return order.starts_with(heap_order_prefix);
}

bool heap_order_holds(std::string_view order, const CatalogTable& table) {
  return std::ranges::count(heap_orders_by_leaf(table), order) > 0;
}

}  // namespace tailrace::postgres
