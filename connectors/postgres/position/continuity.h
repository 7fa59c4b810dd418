#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "connector/finding.h"
#include "postgres/position/lsn.h"
#include "postgres/position/source_metadata.h"

// Checks that the server's log goes on exactly where the stored position ends. None of these functions talks
// to a server.
namespace tailrace::postgres {

// The answers to IDENTIFY_SYSTEM and TIMELINE_HISTORY.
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
  std::optional<Lsn> confirmed;  // Unknown while the slot is being made.
  std::optional<Lsn> restart;
  // How much more log fits under max_slot_wal_keep_size, if that is set.
  std::optional<std::uint64_t> room_bytes;
  bool temporary = false;
  bool failover = false;
  bool synced = false;              // It was made as a standby's copy of the primary's.
  std::string invalidation_reason;  // In the words of version 17, if it is invalidated.
};

// Returns the LSN at which the server's history forked from `timeline`, or nothing if that is not an
// ancestor.
std::optional<Lsn> fork_of(std::string_view timeline_history, std::string_view timeline);

// Returns the LSN at which `timeline` began, as text. It is the server's own timeline or an ancestor. The
// result is empty for the first timeline.
std::string start_of(std::string_view timeline_history, std::string_view timeline);

// Checks that this is the cluster and database of the stored position, and that its history includes that
// position.
Findings check_identity(const ServerIdentity& server, const SourceMetadata& metadata,
                        std::optional<Lsn> position);

// Whether a standby that has replayed up to `replayed` lacks the position only because it is behind, so that
// waiting will help.
bool may_yet_reach(ServerIdentity standby, const SourceMetadata& metadata, Lsn replayed, Lsn position);

// Checks that the slot has survived a promotion. `address` is the host and port that led to the server.
Findings check_promotion(const ServerIdentity& server, const std::string& address,
                         const SourceMetadata& metadata, const std::optional<Slot>& slot, Lsn position);

// Whether the server may be another one than was read, although its timeline has the same number and the same
// start. A server that crashed soon after its promotion looks the same, since it forgets what was confirmed.
bool may_be_other_promotion(const ServerIdentity& server, const SourceMetadata& metadata,
                            const std::optional<Slot>& slot, Lsn position);

// Checks that the slot exists, and still holds all of the log after `position`.
Findings check_slot(const std::optional<Slot>& slot, const std::string& name, const std::string& database,
                    Lsn position);

}  // namespace tailrace::postgres
