#pragma once

#include <string>
#include <string_view>

#include "config/format_settings.h"

namespace tailrace::format {

// Names as Debezium adjusts them for Avro.
std::string field_name(std::string_view column, NameMode mode);
std::string schema_name(std::string_view name, NameMode mode);

}  // namespace tailrace::format
