#pragma once

#include "config/reader.h"
#include "config/settings.h"

// The readers of the larger sections.
namespace tailrace::config {

// `settings` holds the name, the snapshot and the sink already.
SourceSettings read_source(const Field& field, const Settings& settings);

SinkSettings read_sink(const Field& field);

}  // namespace tailrace::config
