#pragma once

#include "config/reader.h"
#include "config/settings.h"

namespace tailrace::config {

// Reads host and port, or hosts. `source.port` must hold the default port.
void read_addresses(const Section& section, SourceSettings& source);

}  // namespace tailrace::config
