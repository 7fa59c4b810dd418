#pragma once

#include <optional>

#include "postgres/snapshot/heap_layout.h"
#include "state/state.h"

// Plans the ranges of a snapshot that reads a table in the order of its pages.
//
// A row stays where it is until it is updated, or the table gets new files. So when a later snapshot resumes
// from a page, the only rows that it can miss are those that an update has moved to an earlier page. The
// stream normally sends those. If it does not send updates, an extra range looks for such rows in the pages
// that were already read.
namespace tailrace::postgres {

// A snapshot shows every transaction before `xmin`, and none from `xmax` on.
struct XidBounds {
  std::uint64_t xmin = 0;
  std::uint64_t xmax = 0;
};

SnapshotProgress begin_heap_read(const CatalogTable& table, const TableSize& size, std::size_t ranges,
                                 const XidBounds& snapshot);

// Returns nothing if the stored ranges are no longer valid, as after a rewrite of the table.
std::optional<SnapshotProgress> resume_heap_read(const CatalogTable& table, SnapshotProgress stored,
                                                 const XidBounds& snapshot, bool sends_updates);

}  // namespace tailrace::postgres
