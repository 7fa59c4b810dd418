#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>
#include "config/table_selection.h"
#include "mysql/catalog/catalog_table.h"
#include "mysql/client/connection.h"

namespace tailrace::mysql {

// The definitions of the selected tables, as they were last read. A table that cannot be read, because it is
// locked or damaged, affects only its own entry. Copies share the definitions.
class CatalogCache {
 public:
  struct Entry {
    std::shared_ptr<const CatalogTable> table;  // Null if it has never been read.
    std::string error;                          // Why the last try failed, if it did.
    bool is_locked = false;
  };

  // With `folds_case`, names are in lower case.
  explicit CatalogCache(bool folds_case = false) : folds_case_(folds_case) {}

  // Lists the tables, and reads those that are new, that are among `suspects`, or that failed last time.
  // Returns whether it found anything changed.
  bool refresh(Connection& connection, const TableSelection& selection, std::set<TableName> suspects = {});

  // Returns the tables whose columns are no longer as they were read. It takes one query for each database.
  std::set<TableName> find_altered(Connection& connection) const;

  const std::map<TableName, Entry>& entries() const { return entries_; }
  // All the tables that the account can see, selected or not.
  const std::vector<TableName>& listed() const { return listed_; }

 private:
  bool read(Connection& connection, const TableName& name);

  bool folds_case_;
  std::vector<TableName> listed_;
  std::map<TableName, Entry> entries_;
};

}  // namespace tailrace::mysql
