#pragma once

#include <optional>
#include <vector>
#include "mysql/catalog/catalog_table.h"
#include "mysql/client/connection.h"

namespace tailrace::mysql {

// The user tables that this account can see. With `folds_case`, their names are in lower case.
std::vector<TableName> list_tables(Connection& connection, bool folds_case);

// Only a SELECT is sure to show that columns are concealed, but it queues behind a statement that waits to
// lock the table.
enum class TrySelect : std::uint8_t { always, on_suspicion };

// Nothing if there is no such table, or this account cannot see it.
std::optional<CatalogTable> load_table(Connection& connection, const TableName& name,
                                       TrySelect try_select = TrySelect::always);

// Those that this account can see, in order. MySQL takes no lock for it. MariaDB waits only while a statement
// swaps the table's definition, and then for a second at most.
ColumnNames load_column_names(Connection& connection, const TableName& name);

// Whether the server refuses this account the column, or with none given all columns. For a table or a column
// that is gone, whether it would.
bool is_denied(Connection& connection, const TableName& name, const std::string& column = {});

bool may_lock_tables(Connection& connection, const std::string& database);

}  // namespace tailrace::mysql
