#pragma once

#include <map>
#include <set>

#include "connector/finding.h"
#include "postgres/catalog/captured_table.h"
#include "postgres/preflight/capture_request.h"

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

CapturePlan plan_capture(Connection& connection, const CaptureRequest& request);

}  // namespace tailrace::postgres
