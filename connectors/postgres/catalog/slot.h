#pragma once

#include <optional>
#include <string>

#include "postgres/connection.h"
#include "postgres/protocol/lsn.h"

namespace tailrace::postgres {

struct Slot {
  std::string database;
  std::string plugin;
  int holder_pid = 0;  // 0 while nobody uses it.
  bool invalidated = false;
  std::optional<Lsn> confirmed;  // Not known while it is being made.
  std::optional<Lsn> restart;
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
