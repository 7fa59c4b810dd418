#pragma once

#include <map>
#include <optional>
#include <string>

#include "connector/table_reader.h"
#include "postgres/catalog/captured_table.h"
#include "postgres/client/connection.h"

namespace tailrace::postgres {

// See TableReader::row_with(). The server parses the texts. The values point into `arena` and `table`.
std::optional<TypedRow> typed_row(Connection& connection, const CapturedTable& table,
                                  const std::map<std::string, std::string>& texts, Arena& arena);

}  // namespace tailrace::postgres
