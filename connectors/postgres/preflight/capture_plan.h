#pragma once

#include <map>
#include <set>

#include "config/table_rules.h"
#include "config/table_selection.h"
#include "connector/column_rules.h"
#include "connector/finding.h"
#include "postgres/catalog/captured_table.h"
#include "postgres/catalog/server.h"

namespace tailrace::postgres {

// Which of the selected tables are captured, and why the others are not.
struct CapturePlan {
  std::map<TableName, CatalogTable> captured;
  std::set<TableName> left_out;
  // Left out only until the log is read with the publication of inserts, which attach() is about to try.
  std::map<TableName, CatalogTable> awaiting_attach;
  Findings findings;
  // The findings about tables that should be captured, but need an operator to act first.
  Findings awaited;
  // The tables that are published now, and whose topics may have missed changes all the same.
  std::set<TableName> with_gaps;

  // Removes from the plan the tables that cannot be published yet, because other sessions hold locks on them.
  void postpone(const std::set<TableName>& locked);
};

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
};

CapturePlan plan_capture(Connection& connection, const CaptureRequest& request);

}  // namespace tailrace::postgres
