#pragma once

#include <string>
#include <string_view>
#include "mysql/catalog/catalog_table.h"

// A table's stored definition is TableSchema::definition: what the catalog says of the table and a table map
// does not. It holds no default, label or expression, and so no value of any column.
namespace tailrace::mysql {

// Whether a definition has to list this column.
bool needs_definition(const CatalogColumn& column);

std::string write_definition(const CatalogTable& table);

// Returns a table with only the columns and keys that were written. Throws Failure if it cannot read `text`.
CatalogTable read_definition(const TableName& name, std::string_view text);

}  // namespace tailrace::mysql
