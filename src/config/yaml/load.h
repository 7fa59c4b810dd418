#pragma once

#include <string>
#include <string_view>

#include "config/settings.h"

namespace tailrace {

// Reads and validates a configuration file. Throws UsageError, which names the file, the line and, for a
// misspelt name, the nearest valid one.
Settings load_settings(const std::string& path);

// The same for the content of a file. Messages call it `file`.
Settings parse_settings(const std::string& file, std::string_view bytes);

}  // namespace tailrace
