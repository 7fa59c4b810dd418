#pragma once

#include <vector>

#include "postgres/preflight/capture_plan.h"

namespace tailrace::postgres {

// The captured tables as the pipeline wants them listed: with the parts that tell of changes outside the log.
std::vector<TablePtr> list_schemas(Connection& connection, const CapturePlan& plan,
                                   const Publishing& publishing, const TableStates& stored,
                                   TruncateMode truncate);

}  // namespace tailrace::postgres
