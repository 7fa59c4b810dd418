#pragma once

#include <string>
#include <string_view>

#include "config/settings.h"

namespace tailrace {

// Throws UsageError, naming the file, the line and the nearest valid name.
Settings load_settings(const std::string& path);

// The same for UTF-8 text that messages attribute to `file`.
Settings parse_settings(const std::string& file, std::string_view text);

}  // namespace tailrace
