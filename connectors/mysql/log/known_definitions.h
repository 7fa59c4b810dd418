#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include "mysql/catalog/catalog_table.h"
#include "mysql/protocol/statement.h"

namespace tailrace::mysql {

// Keeps each table's definition as it is at the point of the log that is being read, so that a row in a
// backlog is decoded and keyed by what was true when it was written. It begins with the stored definitions,
// and follows the statements in the log.
//
// A definition that was taken from the catalog can be ahead of the log, and one that an ALTER has touched is
// in doubt. So where both describe a column, the definition wins only if the catalog is newer than the row.
class KnownDefinitions {
 public:
  // Does nothing if `text` is empty or the table already has a definition. Throws as read_definition().
  void add(const TableName& name, std::string_view text);

  // Call it for each statement that has taken effect. `query` has its text in UTF-8.
  void follow(const Statement& statement, const QueryEvent& query);

  // Describes the table as it was for the rows after `map`, and keeps that as its definition. `today` is null
  // if the table is gone, and `key` is the key of its records so far. Where the definition and the catalog
  // disagree, it calls `is_catalog_newer` to ask whether the table was altered after those rows.
  TableDefinition describe(const TableMap& map, const CatalogTable* today, const ColumnNames& key,
                           const std::function<bool()>& is_catalog_newer);

 private:
  struct Known {
    CatalogTable table;
    // What has happened to it since it was last described:
    bool is_altered = false;
    std::set<std::string> named_columns;  // An ALTER has named these, and so may have changed their types.
  };

  static void alter(Known& known, const Alteration& alteration, const QueryEvent& query);

  std::map<TableName, Known> tables_;
};

}  // namespace tailrace::mysql
