#include "postgres/snapshot/heap_range.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "postgres/client/errors.h"
#include "postgres/client/sql.h"

namespace tailrace::postgres {
namespace {

constexpr unsigned item_bits = 16;

std::string page_text(std::optional<std::uint32_t> page) {
  return page ? std::to_string(*page) : "";
}

std::string tid_literal(std::uint64_t place) {
  return fmt::format("'({},{})'::tid", place >> item_bits, place % (1U << item_bits));
}

}  // namespace

template <typename Integer>
Integer HeapRange::number(std::string_view text) const {
  const std::optional<Integer> value = parse_integer<Integer>(text);
  if (!value) throw Failure("a stored cursor of " + table_.name.dotted() + " is damaged", resync_fix);
  return *value;
}

HeapRange::HeapRange(const CatalogTable& table, const KeyRange& range) : table_(table) {
  const auto page = [&](const std::string& text) {
    return text.empty() ? std::nullopt : std::optional(number<std::uint32_t>(text));
  };
  if (!range.through.empty()) end_page_ = page(range.through[0]);
  if (range.through.size() > 1) since_xid_ = number<std::uint32_t>(range.through[1]);
  if (!range.after.empty()) first_page_ = number<std::uint32_t>(range.after[0]);
  if (range.after.size() > 1) {
    KeyCursor after = range.after;
    after.resize(5);
    end_page_ = page(after[1]);
    leaves_done_ = after[2];
    last_leaf_ = number<Oid>(after[3]);
    last_place_ = number<std::uint64_t>(after[4]);
  }
  leaves_done_.resize(table.leaves.size(), '0');
}

KeyCursor HeapRange::changed_before_page(std::optional<std::uint32_t> page, std::uint32_t since_xid) {
  return {page_text(page), std::to_string(since_xid)};
}

std::optional<std::uint32_t> HeapRange::unread_from() const {
  if (!is_begun()) return first_page_;
  return table_.partitioned ? end_page_ : first_page_ + 1;
}

std::string HeapRange::condition() const {
  const bool goes_on_in_page = is_begun() && !table_.partitioned;
  std::string sql =
      "ctid > " + tid_literal(goes_on_in_page ? last_place_ : std::uint64_t{first_page_} << item_bits);
  if (end_page_) sql += " AND ctid < " + tid_literal(std::uint64_t{*end_page_} << item_bits);
  // A row that was written before transaction ids last wrapped round can match too. It is then read twice,
  // which is harmless.
  if (since_xid_) sql += fmt::format(" AND age(xmin) BETWEEN 0 AND age('{}'::xid)", *since_xid_);
  if (!is_begun() || !table_.partitioned) return sql;

  std::vector<Oid> done;
  for (std::size_t i = 0; i < leaves_done_.size(); ++i) {
    if (leaves_done_[i] == '1') done.push_back(table_.leaves[i].oid);
  }
  return fmt::format("{} AND tableoid <> ALL ({}) AND (tableoid <> {}::oid OR ctid > {})", sql,
                     sql::oid_array(done), last_leaf_, tid_literal(last_place_));
}

void HeapRange::pass(std::string_view ctid, std::string_view tableoid) {
  const std::size_t comma = ctid.find(',');
  const std::uint64_t place = number<std::uint64_t>(ctid.substr(1, comma - 1)) << item_bits |
                              number<std::uint64_t>(ctid.substr(comma + 1, ctid.size() - comma - 2));
  const Oid leaf = table_.partitioned ? number<Oid>(tableoid) : 0;
  const auto index_of = [&](Oid oid) -> std::size_t {
    return std::ranges::find(table_.leaves, oid, &CatalogLeaf::oid) - table_.leaves.begin();
  };

  bool is_in_order = place > last_place_;
  if (leaf != last_leaf_) {
    if (index_of(leaf) == table_.leaves.size())
      throw Outage(table_.name.dotted() + " got a partition while it was being read");
    // The previous partition is done only if this query read it. One that an earlier query left half read may
    // be yet to come.
    if (has_passed_row_) leaves_done_[index_of(last_leaf_)] = '1';
    is_in_order = leaves_done_[index_of(leaf)] != '1';
  }
  if (!is_in_order) {
    throw Failure("the server did not send " + table_.name.dotted() + " in the order of its pages",
                  "please report this, with the server's version");
  }
  has_passed_row_ = true;
  last_leaf_ = leaf;
  last_place_ = place;
  if (!table_.partitioned) first_page_ = static_cast<std::uint32_t>(place >> item_bits);
}

KeyCursor HeapRange::cursor() const {
  return {std::to_string(first_page_), page_text(end_page_), leaves_done_, std::to_string(last_leaf_),
          std::to_string(last_place_)};
}

}  // namespace tailrace::postgres
