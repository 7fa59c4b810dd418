#pragma once

#include <optional>
#include <vector>
#include "mysql/catalog/catalog_table.h"
#include "mysql/connection.h"

namespace tailrace::mysql {

// The user tables that this account can see. With `folds_case`, their names are in lower case.
std::vector<TableName> list_tables(Connection& connection, bool folds_case);

// Nothing if there is no such table, or this account cannot see it.
std::optional<CatalogTable> load_table(Connection& connection, const TableName& name);

// Those that this account can see, in order. MySQL takes no lock for it. MariaDB waits only while a statement
// swaps the table's definition, and then for a second at most.
ColumnNames load_column_names(Connection& connection, const TableName& name);

// Whether the server refuses this account any column. For a table that is gone, whether it would.
bool is_denied(Connection& connection, const TableName& name);

bool may_lock_tables(Connection& connection, const std::string& database);

// Whether one of its foreign keys changes its rows by itself.
bool has_cascades(Connection& connection, const TableName& name);

}  // namespace tailrace::mysql
