#pragma once

#include <optional>
#include <string>

#include "postgres/client/connection.h"
#include "postgres/position/continuity.h"

namespace tailrace::postgres {

inline constexpr int failover_slots_version = 170000;

std::optional<Slot> load_slot(Connection& connection, const std::string& name);

// If a walsender of this role and application holds the slot, ends it. Returns the slot as it is afterwards.
// Throws Outage if the slot is still held after 10 s.
std::optional<Slot> take_over_slot(Connection& connection, const std::string& name);

struct SlotOptions {
  bool temporary = false;
  bool export_snapshot = false;
  bool failover = false;
};

struct CreatedSlot {
  Lsn consistent_point;
  std::string snapshot_name;  // It can be imported until the connection's next command.
};

// The server first waits for the transactions that are writing now, so this can take long. Meanwhile it asks
// through `other` which one that is, and logs it.
CreatedSlot create_slot(Connection& replication, Connection& other, const std::string& name,
                        SlotOptions options);

// Names the transaction, if any, that keeps this slot or a temporary one of tailrace's from being made.
std::optional<Finding> find_slot_wait(Connection& connection, const std::string& name);

}  // namespace tailrace::postgres
