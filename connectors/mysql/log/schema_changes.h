#pragma once

#include <map>
#include <optional>
#include <string>
#include "config/table_rules.h"
#include "mysql/catalog/catalog_table.h"
#include "mysql/protocol/statement.h"

namespace tailrace::mysql {

// Decides whether an ALTER TABLE changes what the records of existing rows should hold.
//
// MODIFY repeats a column's whole definition, even to change its comment. So this remembers each column's
// type. It may begin with types that are ahead of the log: if all statements agree with those, the type has
// changed once at most, and the table's fingerprint shows that.
class SchemaChanges {
 public:
  void add(const CatalogTable& table);
  void forget_database(const std::string& database);

  // Call it for each statement about a selected table that has taken effect. Returns the drift of the
  // statement's first table, if there is any. It gives the columns that the statement drops their true
  // spelling. `rule` is that table's.
  std::optional<Drift> follow(Statement& statement, const QueryEvent& query, const TableRule& rule);

 private:
  struct KnownColumn {
    std::string name;
    std::string signature;  // Empty if it is generated.
  };
  using Columns = std::map<std::string, KnownColumn>;  // By name, in lower case.

  static std::optional<Drift> drift_of(const Statement& statement, const Columns& columns, bool is_strict,
                                       const TableRule& rule);
  static void edit(Columns& columns, const TableEdits& edits, Alteration& alteration);

  std::map<TableName, Columns> tables_;
};

}  // namespace tailrace::mysql
