#pragma once

#include <optional>
#include <string_view>

#include "format/values/connect_schema.h"
#include "model/arena.h"

namespace tailrace::format {

// The value that JsonWriter would have written as `json`, but for the order of fields and the spelling.
// Nothing if the schema has no such value. The result points into `arena`.
std::optional<Value> read_json(std::string_view json, const Schema& schema, Arena& arena);

}  // namespace tailrace::format
