#pragma once

#include <functional>
#include <stop_token>
#include <vector>

#include "connector/finding.h"
#include "pipeline/parts.h"

// Tries settings against the database, the sink and the stored state. Both functions change nothing, and
// disturb no running instance.
namespace tailrace {

// Reports findings as they come, and turns an error into one, so that one run shows all that is wrong.
void check_pipeline(const PipelineParts& parts, const std::function<void(const Findings&)>& report,
                    const std::stop_token& stop);

// Throws the first Error that would keep the pipeline from starting. Returns the tables that it would
// capture.
std::vector<TablePtr> rehearse_start(const PipelineParts& parts, const std::stop_token& stop);

}  // namespace tailrace
