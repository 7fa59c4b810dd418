#include "postgres/snapshot/heap_plan.h"

#include <fmt/core.h>

#include <algorithm>

#include <ranges>
#include "base/text.h"
#include "postgres/snapshot/heap_range.h"

namespace tailrace::postgres {
namespace {

// Returns the first page after which the whole table is unread, or nothing if its end has been read.
std::optional<std::uint32_t> unread_tail(const CatalogTable& table, const std::vector<KeyRange>& ranges) {
  std::optional<std::uint32_t> tail;
  for (const KeyRange& left : std::views::reverse(ranges)) {
    const HeapRange range(table, left);
    if (range.end_page() != tail) break;
    tail = range.unread_from();
    if (range.is_begun()) break;
  }
  return tail;
}

}  // namespace

SnapshotProgress begin_heap_read(const CatalogTable& table, const TableSize& size, std::size_t ranges,
                                 const XidBounds& snapshot) {
  ranges = std::min<std::size_t>(ranges, size.pages_max());
  SnapshotProgress progress{.ranges = {KeyRange{}},
                            .key_order = fmt::format("{}@{}", heap_order(table), snapshot.xmin)};
  for (std::size_t i = 1; i < ranges; ++i) {
    const KeyCursor cut = HeapRange::before_page(static_cast<std::uint32_t>(size.pages_max() * i / ranges));
    progress.ranges.back().through = cut;
    progress.ranges.push_back({.after = cut});
  }
  return progress;
}

std::optional<SnapshotProgress> resume_heap_read(const CatalogTable& table, SnapshotProgress stored,
                                                 const XidBounds& snapshot, bool sends_updates) {
  const std::string_view order = stored.key_order;
  const std::size_t at = order.find('@');
  const auto first_xmin = parse_integer<std::uint64_t>(order.substr(at + 1));
  if (!first_xmin || !heap_order_holds(order.substr(0, at), table)) return std::nullopt;
  if (sends_updates || snapshot.xmax == *first_xmin) return stored;

  // A row holds only 32 bits of its transaction id, so ids that are further apart cannot be compared.
  constexpr std::uint64_t comparable_xids_max = std::uint64_t{1} << 30U;
  if (snapshot.xmax - *first_xmin > comparable_xids_max) return std::nullopt;
  std::erase_if(stored.ranges,
                [&](const KeyRange& range) { return HeapRange(table, range).has_only_changes(); });
  stored.ranges.push_back({.through = HeapRange::changed_before_page(
                               unread_tail(table, stored.ranges), static_cast<std::uint32_t>(*first_xmin))});
  return stored;
}

}  // namespace tailrace::postgres
