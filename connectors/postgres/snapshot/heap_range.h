#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "postgres/catalog/tables.h"
#include "state/state.h"

namespace tailrace::postgres {

// A range of a table's pages, and how far it has been read. A range covers the same page numbers in every
// partition, and is read through the root, so the role needs no grant on the partitions.
//
// The cursors are stored, and have three forms:
//
// At a page boundary: {the next page}.
//
// Inside a range: {the first unfinished page, the range's end page, a '1' or '0' for each partition that is
// done or not, the last row's partition, the last row's place}.
//
// As a range's `through`: {the end page, a transaction id}. The range then has only the rows that this
// transaction or a later one wrote.
class HeapRange {
 public:
  // The table must outlive it. Throws Failure if a cursor is damaged.
  HeapRange(const CatalogTable& table, const KeyRange& range);

  static KeyCursor before_page(std::uint32_t page) { return {std::to_string(page)}; }
  // Returns a cursor of the third form. With no page, the range goes to the table's end.
  static KeyCursor changed_before_page(std::optional<std::uint32_t> page, std::uint32_t since_xid);

  std::uint32_t first_page() const { return first_page_; }
  std::optional<std::uint32_t> end_page() const { return end_page_; }
  bool is_begun() const { return last_place_ != 0; }
  bool has_only_changes() const { return since_xid_.has_value(); }
  // Returns the page from which the rest of the range is unread, or nothing if its last page may have been
  // read.
  std::optional<std::uint32_t> unread_from() const;

  // Returns the SQL condition for the rows that are left to read.
  std::string condition() const;

  // Moves the cursor past the row with this ctid and tableoid. Only a partitioned table needs the tableoid.
  // Throws if the row is out of order.
  void pass(std::string_view ctid, std::string_view tableoid);
  KeyCursor cursor() const;

 private:
  template <typename Integer>
  Integer number(std::string_view text) const;

  const CatalogTable& table_;
  std::uint32_t first_page_ = 0;
  std::optional<std::uint32_t> end_page_;
  std::optional<std::uint32_t> since_xid_;
  std::string leaves_done_;
  Oid last_leaf_ = 0;
  // The last row's ctid: the page, shifted left by 16 bits, and the item, which is never 0.
  std::uint64_t last_place_ = 0;
  bool has_passed_row_ = false;
};

}  // namespace tailrace::postgres
