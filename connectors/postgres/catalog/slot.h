#pragma once

#include <optional>
#include <string>

#include "postgres/connection.h"
#include "postgres/protocol/lsn.h"

namespace tailrace::postgres {

inline constexpr int failover_slots_version = 170000;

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

std::optional<Slot> load_slot(Connection& connection, const std::string& name);

// Ends the walsender that holds the slot, if any, and returns the slot as it is afterwards.
std::optional<Slot> take_over_slot(Connection& connection, const std::string& name);

struct SlotOptions {
  bool temporary = false;
  bool export_snapshot = false;
  bool failover = false;
};

struct CreatedSlot {
  Lsn consistent_point;
  std::string snapshot_name;  // Can be imported until the connection's next command.
};

// Waits for the transactions that are writing now.
CreatedSlot create_slot(Connection& replication, const std::string& name, SlotOptions options);

}  // namespace tailrace::postgres
