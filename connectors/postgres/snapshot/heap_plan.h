#pragma once

#include <optional>

#include "postgres/snapshot/heap_layout.h"
#include "state/state.h"

// The ranges of a snapshot that reads a table in the order of its pages.
//
// A row stays in its place until it is updated, or the table gets new files. So when a later snapshot goes on
// from a page, the only rows that it can miss are those that an update has moved to an earlier page. The log
// has those. Where the log's updates are not sent, one more range looks for them in the pages that were read.
namespace tailrace::postgres {

// The transactions that a snapshot may not show are those from `xmin` on. It shows none from `xmax` on.
struct XidBounds {
  std::uint64_t xmin = 0;
  std::uint64_t xmax = 0;
};

SnapshotProgress begin_heap_read(const CatalogTable& table, const TableSize& size, std::size_t ranges,
                                 const XidBounds& snapshot);

// Nothing if the stored ranges no longer hold.
std::optional<SnapshotProgress> resume_heap_read(const CatalogTable& table, SnapshotProgress stored,
                                                 const XidBounds& snapshot, bool sends_updates);

}  // namespace tailrace::postgres
