#include "mysql/catalog/catalog_table.h"

#include <algorithm>
#include <tuple>
#include "mysql/catalog/stored_definition.h"

namespace tailrace::mysql {

const CatalogKey* CatalogTable::key(const ColumnNames& known) const {
  auto found = std::ranges::find_if(keys, &CatalogKey::is_primary);
  if (found == keys.end()) found = std::ranges::find(keys, known, &CatalogKey::columns);
  if (found == keys.end()) found = keys.begin();
  return found == keys.end() ? nullptr : &*found;
}

TableDefinition CatalogTable::definition(const ColumnNames& known) const {
  const CatalogKey* chosen = key(known);
  return {.name = name,
          .columns = columns,
          .key = chosen ? chosen->columns : ColumnNames(),
          .system_versioned = type == "SYSTEM VERSIONED",
          .lacks_columns = lacks_columns,
          .stored = write_definition(*this),
          .key_is_secondary = chosen != nullptr && !chosen->is_primary()};
}

bool CatalogTable::is_secondary_key(const ColumnNames& names) const {
  const CatalogKey* chosen = key(names);
  return std::ranges::count(keys, names, &CatalogKey::columns) > 0 &&
         !(chosen->is_primary() && chosen->columns == names);
}

bool CatalogTable::is_same_table(const CatalogTable& other) const {
  const auto shape = [](const CatalogColumn& column) {
    return std::tie(column.name, column.column_type, column.nullable, column.default_text, column.extra,
                    column.collation, column.generation_expression);
  };
  return type == other.type && engine == other.engine && created == other.created && keys == other.keys &&
         std::ranges::equal(columns, other.columns, {}, shape, shape);
}

ColumnNames key_in_log(const TableMap& map, const CatalogTable* today, const ColumnNames& known) {
  const auto is_mapped = [&](const std::string& name) {
    const auto column = std::ranges::find(map.columns, name, &MappedColumn::name);
    return column != map.columns.end() && !column->nullable;
  };
  if (!today) return !known.empty() && std::ranges::all_of(known, is_mapped) ? known : map.primary_key;

  const CatalogKey* chosen = today->key(known);
  // A snapshot cannot use a key that the account may not read, so the log must not use it either.
  const auto is_readable = [&](const std::string& name) {
    return std::ranges::count(today->columns, name, &CatalogColumn::name) > 0;
  };
  if (today->lacks_columns && !(chosen && chosen->is_primary()) &&
      !std::ranges::all_of(map.primary_key, is_readable))
    return chosen && std::ranges::all_of(chosen->columns, is_mapped) ? chosen->columns : ColumnNames();
  // While the primary key was dropped, the server logged a unique index in its place.
  if (chosen && chosen->is_primary() && chosen->columns == known && map.primary_key != known &&
      std::ranges::count(today->keys, map.primary_key, &CatalogKey::columns) > 0)
    return {};
  if (!chosen || chosen->is_primary() || !std::ranges::all_of(chosen->columns, is_mapped))
    return map.primary_key;
  if (map.primary_key.empty())
    return chosen == &today->keys.front() && chosen->can_be_promoted() ? ColumnNames() : chosen->columns;
  const bool promoted = std::ranges::count(today->keys, map.primary_key, &CatalogKey::columns) > 0;
  return promoted ? chosen->columns : map.primary_key;
}

bool is_system_database(const std::string& name) {
  return name == "mysql" || name == "sys" || name == "information_schema" || name == "performance_schema";
}

}  // namespace tailrace::mysql
