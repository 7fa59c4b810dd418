#pragma once

#include <memory>

#include "config/settings.h"
#include "postgres/catalog/slot.h"
#include "postgres/position/continuity.h"
#include "postgres/preflight/capture_plan.h"

namespace tailrace::postgres {

// How long the log is kept for a pipeline.
enum class Retention : std::uint8_t {
  none,     // A snapshot alone.
  process,  // The sink keeps no state: a temporary slot, and a publication that goes with it.
  lasting,
};

// All that is learned of the database before anything is made there. `check` prints the findings; `run` heeds
// them.
struct Survey {
  Server server;
  ServerIdentity identity;
  std::string address;
  bool awaits_standbys = false;  // The slot is, or will be, a failover slot.
  Publishing publishing;
  // It begins with the stored memory, and follows the catalog through each plan. It is never stored.
  std::shared_ptr<ColumnRules> column_rules;
  CapturePlan plan;
  std::vector<TablePtr> schemas;
  Findings findings;
};

struct SurveyRequest {
  const Settings& settings;
  const MakeColumnRules& make_column_rules;
  Retention retention = Retention::lasting;
  const State* state = nullptr;  // Null if it is not known.
  // For `run`, and not `check`. No other instance can be moving the state and the slot then.
  bool is_run = false;
  bool is_reconnect = false;  // This process has passed the survey before.
};

Survey survey_database(Connection& connection, const SurveyRequest& request);

// source.start_from. Throws UsageError.
std::optional<Lsn> configured_start(const SourceSettings& settings);

}  // namespace tailrace::postgres
