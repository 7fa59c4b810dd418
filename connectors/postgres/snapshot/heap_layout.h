#pragma once

#include <string>
#include <vector>

#include "postgres/catalog/captured_table.h"

// Finds out how a table's rows are spread over its pages. With random keys, reading in key order visits a
// page once for each of its rows, so such a table is read in the order of its pages instead.
namespace tailrace::postgres {

// Earlier servers can only find a range of pages by reading all of them.
inline constexpr int page_ranges_since_version = 140000;

struct TableSize {
  std::int64_t bytes = 0;  // This includes TOAST, which lies outside the heap.
  std::int64_t heap_bytes = 0;
  std::vector<std::uint32_t> pages;  // The number of pages in each partition's heap.

  // A small table is cheap to read in key order, however its rows are spread.
  bool is_small() const { return heap_bytes < std::int64_t{1} << 20U; }
  std::uint32_t pages_max() const;
};

TableSize load_size(Connection& connection, const CatalogTable& table);

// Returns a FROM clause that samples about this many bytes of the table's pages. It also raises work_mem for
// the transaction, so that the sample can be sorted in memory.
std::string sample_clause(Connection& connection, const CatalogTable& table, const TableSize& size,
                          double bytes);

// Whether the role may select ctid, xmin and tableoid, which a read by pages needs. Grants on single columns
// do not cover them.
bool may_read_row_locations(Connection& connection, const CatalogTable& table);

// Whether a read in key order would visit many pages repeatedly. It looks at a sample, and needs no
// statistics. The table must be locked, and may_read_row_locations() must hold.
bool is_scattered(Connection& connection, const CapturedTable& table, const TableSize& size);

// Returns what is stored in place of a key order for a read by pages. It is a hash of the table's files,
// because a page number means the same rows only for as long as the files stay the same.
std::string heap_order(const CatalogTable& table);
bool is_heap_order(std::string_view order);
// Whether the files that `order` names are still the table's. Newer partitions make no difference.
bool heap_order_holds(std::string_view order, const CatalogTable& table);

}  // namespace tailrace::postgres
