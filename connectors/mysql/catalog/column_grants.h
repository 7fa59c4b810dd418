#pragma once

#include <optional>
#include <string>
#include "config/table_rules.h"
#include "connector/finding.h"
#include "mysql/catalog/catalog_table.h"

// Whether an account may read the columns that a table's rule sends. It need not be able to read the others,
// and no advice here grants them. `account` is quoted, as a GRANT names it.
namespace tailrace::mysql {

bool leaves_columns_out(const TableRule& rule);

// The GRANT for a table whose columns are not known.
std::string grant_to_read(const TableName& table, const TableRule& rule, const std::string& account);

// A problem, if the account is sure to lack a column that is sent.
std::optional<Finding> reading_problem(const CatalogTable& table, const TableRule& rule,
                                       const std::string& account);

// A warning, if include_columns names a column that is either concealed or not there yet.
std::optional<Finding> reading_doubt(const CatalogTable& table, const TableRule& rule,
                                     const std::string& account);

}  // namespace tailrace::mysql
