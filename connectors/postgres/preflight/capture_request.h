#pragma once

#include <cstdint>

#include "config/table_rules.h"
#include "config/table_selection.h"
#include "connector/column_rules.h"
#include "postgres/catalog/captured_table.h"
#include "postgres/catalog/server.h"

namespace tailrace::postgres {

// All that a CapturePlan is made from, besides the catalog's tables.
struct CaptureRequest {
  // When the plan is made. A finding that refuses a first start is only a warning later, because one table
  // must not stop the others.
  enum class Moment : std::uint8_t { first_start, first_start_without_snapshot, restart, running };
  const TableSelection& selection;
  const TableRules& rules;
  const TableStates& stored;
  const Server& server;
  const Publishing& publishing;
  ColumnRules& column_rules;  // plan_capture() shows it the selected tables.
  Moment moment = Moment::first_start;
  // The plan is for `check`, which stops nothing, and so reports problems as such at any moment.
  bool is_check = false;

  bool has_position() const { return moment == Moment::restart || moment == Moment::running; }
};

}  // namespace tailrace::postgres
