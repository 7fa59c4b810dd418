#pragma once

#include <string>
#include <string_view>

#include "config/settings.h"
#include "model/table.h"

namespace tailrace::format {

// A hash of all that decides the bytes of a table's JSON keys. `schema_text` is empty unless keys carry one.
// Signatures are stored, so the result for the same input must never change.
std::string json_key_signature(const TableSchema& table, DecimalMode decimals, std::string_view schema_text);

}  // namespace tailrace::format
