#pragma once

#include <map>
#include <set>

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
  Findings findings;
  Findings awaited;  // Those about tables that should be captured, and that only an operator can let in.
  std::set<TableName> just_published;  // Since the plan was made.

  // Takes out tables that cannot be published yet, because other sessions hold locks on them.
  void put_off(const std::set<TableName>& locked);
};

struct CaptureRequest {
  // The later it is, the less is a problem: one table must not stop the others.
  enum class Moment : std::uint8_t { first_start, first_start_without_snapshot, restart, running };
  const TableSelection& selection;
  const TableStates& stored;
  const Server& server;
  const Publishing& publishing;
  ColumnRules& column_rules;  // Is told of the selected tables.
  Moment moment = Moment::first_start;
  bool is_check = false;  // A problem stops nothing then, so it is one at any moment.
};

CapturePlan plan_capture(Connection& connection, const CaptureRequest& request);

}  // namespace tailrace::postgres
