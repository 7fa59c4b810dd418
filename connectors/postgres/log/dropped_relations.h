#pragma once

#include <algorithm>
#include <optional>
#include <set>

#include "postgres/log/log_server.h"

namespace tailrace::postgres {

// Finds the relations that the log will never mention again, so that they can be forgotten. The log does not
// report a DROP, and it describes a relation only once. So a relation that the catalog lacks may be forgotten
// only when the stream has passed the point where the log ended at that look.
class DroppedRelations {
 public:
  // Whether it is time to look: the number of things that are kept has doubled since the last time.
  bool is_due(std::size_t kept) const { return !end_ && kept >= due_at_; }
  void note_kept(std::size_t kept) { due_at_ = std::max(due_at_min, kept * 2); }

  // The transactions that created these relations must be visible, or they would seem to be dropped.
  void look(LogServer& server, const std::vector<Oid>& relations);

  // The log has described this relation again. It may be a new table with the OID of a dropped one.
  void spare(Oid relation) { dropped_.erase(relation); }

  // The relations that the last look found. Returns nothing until the stream has passed that look.
  std::optional<std::set<Oid>> take(Lsn position);

 private:
  static constexpr std::size_t due_at_min = 256;

  std::size_t due_at_ = due_at_min;
  std::set<Oid> dropped_;
  std::optional<Lsn> end_;
};

}  // namespace tailrace::postgres
