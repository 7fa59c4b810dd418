#pragma once

#include <atomic>
#include <cstdint>
#include <set>

#include "base/thread.h"
#include "config/table_rules.h"
#include "config/table_selection.h"

namespace tailrace::postgres {

// Says which of the tables in the log go on to the pipeline. The catalog watch updates it, and the log reader
// asks it. Any thread may call.
class CaptureFilter {
 public:
  // `settings` must outlive this.
  explicit CaptureFilter(const TableSettings& settings) : selection_(settings), rules_(settings) {}

  TableRule rule_for(const TableName& table) const { return rules_.rule_for(table); }

  // Replaces the set of tables that are selected, but cannot be captured.
  void leave_out(std::set<TableName> tables) {
    const Lock lock(mutex_);
    left_out_ = std::move(tables);
    ++revision_;
  }

  // The table needs no replica identity. That is never taken back, since the backlog may hold its inserts.
  void take_inserts_of(const TableName& table) {
    const Lock lock(mutex_);
    if (inserts_only_.insert(table).second) ++revision_;
  }

  bool takes_inserts_of(const TableName& table) const {
    const Lock lock(mutex_);
    return inserts_only_.contains(table);
  }

  bool captures(const TableName& table) const {
    const Lock lock(mutex_);
    return selection_.selects(table) && !left_out_.contains(table);
  }

  // The answers of captures() can be cached for as long as this stays the same.
  std::uint64_t revision() const { return revision_; }

 private:
  const TableSelection selection_;
  const TableRules rules_;
  mutable Mutex mutex_;
  std::set<TableName> left_out_ GUARDED_BY(mutex_);
  std::set<TableName> inserts_only_ GUARDED_BY(mutex_);
  std::atomic<std::uint64_t> revision_{1};
};

}  // namespace tailrace::postgres
