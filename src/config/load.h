#pragma once

#include <string>

#include "config/settings.h"

namespace tailrace {

// Throws UsageError, naming the file, the line and the nearest valid name.
Settings load_settings(const std::string& path);

}  // namespace tailrace
