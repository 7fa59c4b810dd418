#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "connector/finding.h"
#include "postgres/position/lsn.h"
#include "postgres/position/source_metadata.h"

// Whether the server's log goes on exactly where the stored position ends.
namespace tailrace::postgres {

struct ServerIdentity {
  std::string system_id;
  std::string timeline;
  std::string database;
  Lsn flushed;
  std::string timeline_history;  // Empty on the first timeline.
};

// A row of pg_replication_slots.
struct Slot {
  std::string database;
  std::string plugin;
  int holder_pid = 0;  // 0 while nobody uses it.
  bool invalidated = false;
  std::optional<Lsn> confirmed;  // Not known while it is being made.
  std::optional<Lsn> restart;
  std::optional<std::uint64_t> room_bytes;  // Until max_slot_wal_keep_size, if that is set.
  bool temporary = false;
  bool failover = false;
  bool synced = false;  // It was made as a standby's copy of the primary's.
};

// Where the history says that the log left this timeline; nothing if it is no ancestor.
std::optional<Lsn> fork_of(std::string_view timeline_history, std::string_view timeline);

// Where the history says that this timeline, an ancestor or its own, left its parent. Empty for the first.
std::string start_of(std::string_view timeline_history, std::string_view timeline);

Findings check_identity(const ServerIdentity& server, const Notes& notes, std::optional<Lsn> position);

// Whether a standby that has replayed up to `replayed` lacks the position only because it is behind.
bool may_yet_reach(ServerIdentity standby, const Notes& notes, Lsn replayed, Lsn position);

// What a promotion can have done to the slot. `address` is the one that led to the server.
Findings check_promotion(const ServerIdentity& server, const std::string& address, const Notes& notes,
                         const std::optional<Slot>& slot, Lsn position);

// For a slot that must exist, and still hold everything after `position`.
Findings check_slot(const std::optional<Slot>& slot, const std::string& name, const std::string& database,
                    Lsn position);

}  // namespace tailrace::postgres
