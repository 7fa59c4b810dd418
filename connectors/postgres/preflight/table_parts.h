#pragma once

#include <vector>

#include "postgres/preflight/capture_plan.h"

namespace tailrace::postgres {

// Returns the schemas of the captured tables, each with its parts: its partitions, and its place in the
// publication. The log does not report a change of those, so the pipeline compares them with the stored parts
// to find the tables that need a repair. It does the same with their fingerprints.
std::vector<TablePtr> list_schemas(Connection& connection, const CapturePlan& plan,
                                   const Publishing& publishing, const TableStates& stored,
                                   const TableSettings& settings);

}  // namespace tailrace::postgres
