#pragma once

#include <memory>

#include "config/settings.h"
#include "connector/source.h"
#include "sim/models/database.h"
#include "sim/runtime/hazards.h"

namespace tailrace::sim {

// The model database as a source, behind the program's own choice of a host. An address's port is the index
// of its host. The arguments must outlive the result.
std::unique_ptr<SourceConnector> make_model_source(const Settings& settings, SimulatedRuntime& runtime,
                                                   Hazards& hazards, Database& database);

}  // namespace tailrace::sim
