#pragma once

#include <map>
#include <set>

#include "pipeline/finding.h"
#include "postgres/captured_table.h"
#include "postgres/catalog/server.h"
#include "transform/table_selection.h"

namespace tailrace::postgres {

// Which of the selected tables are captured, and why the others are not.
struct CapturePlan {
  std::map<TableName, CatalogTable> captured;
  std::set<TableName> left_out;
  Findings findings;
};

struct CaptureRequest {
  const TableSelection& selection;
  const TableStates& stored;
  const Server& server;
  const Publishing& publishing;
  bool reads_rows = true;  // New tables get a snapshot.
};

CapturePlan plan_capture(Connection& connection, const CaptureRequest& request);

}  // namespace tailrace::postgres
