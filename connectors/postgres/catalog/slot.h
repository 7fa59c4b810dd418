#pragma once

#include <optional>
#include <string>

#include "postgres/client/connection.h"
#include "postgres/position/continuity.h"

namespace tailrace::postgres {

inline constexpr int failover_slots_version = 170000;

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
