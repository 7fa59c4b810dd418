#pragma once

#include <set>

#include "postgres/catalog/tables.h"
#include "postgres/position/lsn.h"

namespace tailrace::postgres {

// Finds the relations that the log will never mention again. The log does not tell of a DROP, and describes a
// relation only once, so one may be forgotten only when the stream has passed its end.
class DroppedRelations {
 public:
  // Whether so many things are kept that it is time to look.
  bool is_due(std::size_t kept) const { return !end_ && kept >= due_at_; }

  // The transactions that made these relations must be visible.
  void look(Connection& catalog, const std::vector<Oid>& relations);

  // The log has described a relation, whose OID may be that of a dropped one.
  void spare(Oid relation) { dropped_.erase(relation); }

  // Those that the last look found, once the stream has passed the point where it was taken.
  std::optional<std::set<Oid>> take(Lsn position);

  void note_kept(std::size_t kept) { due_at_ = std::max(due_at_min, kept * 2); }

 private:
  static constexpr std::size_t due_at_min = 256;

  std::size_t due_at_ = due_at_min;
  std::set<Oid> dropped_;
  std::optional<Lsn> end_;
};

}  // namespace tailrace::postgres
