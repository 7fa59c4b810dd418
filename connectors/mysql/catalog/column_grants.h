#pragma once

#include <optional>
#include <string>
#include "config/table_rules.h"
#include "connector/finding.h"
#include "mysql/catalog/catalog_table.h"

// Checks that an account may read the columns that a table's rule sends. It need not be able to read the
// others, and no fix here grants them. `account` is quoted, as a GRANT names it.
namespace tailrace::mysql {

bool leaves_columns_out(const TableRule& rule);

// Returns the GRANT to advise for a table whose columns are not known.
std::string grant_to_read(const TableName& table, const TableRule& rule, const std::string& account);

// Returns a problem if it is certain that the account may not read a column that is sent.
std::optional<Finding> reading_problem(const CatalogTable& table, const TableRule& rule,
                                       const std::string& account);

// Returns a warning if include_columns names a column that the account cannot see. It may lack the grant, or
// the column may not exist yet.
std::optional<Finding> reading_warning(const CatalogTable& table, const TableRule& rule,
                                       const std::string& account);

}  // namespace tailrace::mysql
