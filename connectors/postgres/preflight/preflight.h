#pragma once

#include <memory>

#include "config/settings.h"
#include "postgres/catalog/slot.h"
#include "postgres/position/continuity.h"
#include "postgres/preflight/capture_plan.h"

namespace tailrace::postgres {

// How long the server keeps the log for a pipeline.
enum class Retention : std::uint8_t {
  none,       // The pipeline only takes a snapshot, and needs no slot.
  temporary,  // The sink keeps no state, so the slot and the publication end with the process.
  permanent,
};

// All that is learned about the database before anything is made there. `check` prints the findings, and
// `run` stops at the first problem.
struct Preflight {
  Server server;
  ServerIdentity identity;
  std::string address;
  bool awaits_standbys = false;  // The slot is, or will be, a failover slot.
  bool makes_slot = false;       // The log will be read from a slot that has yet to be made.
  Publishing publishing;
  // These begin with the stored renames, and learn of later ones from each capture plan. After the preflight,
  // only the catalog watch uses them.
  std::shared_ptr<ColumnRules> column_rules;
  CapturePlan plan;
  std::vector<TablePtr> schemas;
  Findings findings;
};

struct PreflightRequest {
  const Settings& settings;
  const MakeColumnRules& make_column_rules;
  Retention retention = Retention::permanent;
  const State* state = nullptr;  // Null if it is not known.
  // Set by `run`, and not by `check`. Only then is it certain that no other instance is moving the state and
  // the slot.
  bool is_run = false;
  bool is_reconnect = false;  // This process has passed the preflight before.
};

Preflight run_preflight(Connection& connection, const PreflightRequest& request);

// Parses source.start_from. Throws UsageError.
std::optional<Lsn> configured_start(const SourceSettings& settings);

}  // namespace tailrace::postgres
