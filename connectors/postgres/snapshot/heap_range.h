#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "postgres/catalog/tables.h"
#include "state/state.h"

namespace tailrace::postgres {

// Some pages of a table, and how far they have been read. A range has the same page numbers in every
// partition, and the server goes through one partition after another. That needs no grant on the partitions.
//
// Between two pages, a cursor is the second one's number. Inside a range, it is the first page that is not
// done with, the page at which the range ends, a 1 for each partition that is done, and the last row's
// partition and place. A range's `through` may have a transaction id after the page: then the range has only
// the rows that this transaction and later ones wrote.
class HeapRange {
 public:
  // The table must outlive it. Throws Failure if a cursor is damaged.
  HeapRange(const CatalogTable& table, const KeyRange& range);

  static KeyCursor before_page(std::uint32_t page) { return {std::to_string(page)}; }
  // With no page, the range goes to the table's end.
  static KeyCursor changed_before_page(std::optional<std::uint32_t> page, std::uint32_t since_xid);

  std::uint32_t first_page() const { return first_page_; }
  std::optional<std::uint32_t> end_page() const { return end_page_; }
  bool is_begun() const { return last_place_ != 0; }
  bool has_only_changes() const { return since_xid_.has_value(); }
  // No page from here to the range's end has been read. Nothing if any of them may have been.
  std::optional<std::uint32_t> unread_from() const;

  // For the rows that are left.
  std::string condition() const;

  // Notes that the row with this ctid and tableoid was read. Only a partitioned table needs the latter.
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
  std::uint64_t last_place_ = 0;  // The page, and below it 16 bits for the item, which is never 0.
  bool has_passed_row_ = false;
};

}  // namespace tailrace::postgres
