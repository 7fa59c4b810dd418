#pragma once

#include <string>
#include <vector>

#include "postgres/catalog/captured_table.h"

// How a table's rows lie in its pages. Where keys are random, reading in key order visits a page once for
// each of its rows, so such a table is read in the order of its pages instead.
namespace tailrace::postgres {

// Earlier servers can only find a range of pages by reading all of them.
inline constexpr int page_ranges_since_version = 140000;

struct TableSize {
  std::int64_t bytes = 0;  // With the large values, which lie outside the heap.
  std::int64_t heap_bytes = 0;
  std::vector<std::uint32_t> pages;  // Of each partition's heap.

  // Key order costs next to nothing, however the rows lie.
  bool is_small() const { return heap_bytes < std::int64_t{1} << 20U; }
  std::uint32_t pages_max() const;
};

TableSize load_size(Connection& connection, const CatalogTable& table);

// A FROM clause for some pages of the table, about this many bytes in all. It lets the transaction sort that
// much in memory.
std::string sample_clause(Connection& connection, const CatalogTable& table, const TableSize& size,
                          double bytes);

// A role with grants on single columns needs them on ctid, xmin and tableoid too.
bool may_read_places(Connection& connection, const CatalogTable& table);

// Whether key order would come back to many pages again and again. It looks at a sample and needs no
// statistics. The table must be locked, and the role allowed to read places.
bool is_scattered(Connection& connection, const CapturedTable& table, const TableSize& size);

// Names the table's files, in place of a key order. Rows keep their places for as long as the files last.
std::string heap_order(const CatalogTable& table);
bool is_heap_order(std::string_view order);
// Whether the files that `order` names are still the table's. Newer partitions make no difference.
bool heap_order_holds(std::string_view order, const CatalogTable& table);

}  // namespace tailrace::postgres
