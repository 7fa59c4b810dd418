#pragma once

#include <map>
#include <optional>
#include <string>

#include "connector/table_reader.h"
#include "mysql/catalog/catalog_session.h"
#include "mysql/snapshot/row_sql.h"

namespace tailrace::mysql {

// See TableReader::row_with(). The texts are parsed here, since the server takes 'abc' for 0 and cuts what is
// too long. The values point into `arena`.
std::optional<TypedRow> typed_row(CatalogSession& session, const KeyedTable& table,
                                  const std::map<std::string, std::string>& texts, Arena& arena);

}  // namespace tailrace::mysql
