#include "mysql/catalog/catalog_cache.h"

#include <algorithm>
#include <utility>
#include "mysql/catalog/tables.h"
#include "mysql/client/errors.h"

namespace tailrace::mysql {

bool CatalogCache::refresh(Connection& connection, const TableSelection& selection,
                           std::set<TableName> suspects) {
  listed_ = list_tables(connection, folds_case_);
  // MariaDB does not list a table that it cannot lock, so a missing one is looked up before it counts as
  // gone.
  for (const auto& [name, entry] : entries_) {
    if (!entry.error.empty() || !std::ranges::binary_search(listed_, name)) suspects.insert(name);
  }
  std::erase_if(suspects, [&](const TableName& name) { return !entries_.contains(name); });
  for (const TableName& name : listed_) {
    if (!entries_.contains(name) && selection.selects(name)) suspects.insert(name);
  }
  bool has_changed = false;
  for (const TableName& name : suspects) has_changed = read(connection, name) || has_changed;
  return has_changed;
}

bool CatalogCache::read(Connection& connection, const TableName& name) {
  std::optional<CatalogTable> table;
  try {
    table = load_table(connection, name);
  } catch (const ServerError& error) {
    if (!error.is_about_table()) throw;
    Entry& entry = entries_[name];
    entry.is_locked = error.is_lock_wait();
    return std::exchange(entry.error, error.what()) != error.what();
  }
  if (!table || !table->holds_rows()) return entries_.erase(name) > 0;
  Entry& entry = entries_[name];
  const bool is_same = entry.table && entry.error.empty() && entry.table->is_same_table(*table) &&
                       entry.table->unreadable_min == table->unreadable_min;
  entry = {.table = std::make_shared<const CatalogTable>(std::move(*table))};
  return !is_same;
}

std::set<TableName> CatalogCache::find_altered(Connection& connection) const {
  std::map<std::string, std::vector<std::string>> databases;
  for (const auto& [name, entry] : entries_) {
    if (entry.error.empty()) databases[name.schema].push_back(name.table);
  }
  std::set<TableName> altered;
  for (const auto& [database, tables] : databases) {
    auto columns = load_columns_of(connection, database, tables, folds_case_);
    for (const std::string& table : tables) {
      const TableName name{database, table};
      if (columns[table] != entries_.at(name).table->columns) altered.insert(name);
    }
  }
  return altered;
}

}  // namespace tailrace::mysql
