#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>
#include "mysql/catalog/foreign_keys.h"
#include "mysql/codec/catalog_column.h"
#include "mysql/codec/table_map.h"
#include "mysql/position/log_position.h"
#include "state/state.h"

namespace tailrace::mysql {

using ColumnNames = std::vector<std::string>;

// A unique index over columns that are all NOT NULL.
struct CatalogKey {
  std::string index;
  ColumnNames columns;
  std::vector<bool> descending;
  // Whether the index returns rows in the order of its columns. A prefix index or a hash index does not.
  bool ordered = true;
  bool is_hash = false;
  bool has_virtual_column = false;

  bool is_primary() const { return index == "PRIMARY"; }
  // Whether the server would treat it as the primary key, in a table that has none.
  bool can_be_promoted() const { return ordered && !has_virtual_column; }
  bool operator==(const CatalogKey&) const = default;
};

struct CatalogTable {
  TableName name;
  std::string type;  // TABLE_TYPE
  std::string engine;
  std::string created;
  bool transactional = true;
  std::uint64_t rows_estimated = 0;
  std::vector<CatalogColumn> columns;  // Only the columns that this account may read.
  // The keys over those columns, in the server's order. The first is the one that the server treats as
  // primary.
  std::vector<CatalogKey> keys;
  bool keys_in_doubt = false;  // Only in a stored definition: it has been altered since `keys` were read.
  ForeignKeys foreign_keys;

  bool lacks_columns = false;      // The account has column grants, so the table may have more columns.
  std::size_t unreadable_min = 0;  // The least number of columns that the account may not read.
  ColumnNames denied_columns;      // The unreadable columns whose names the catalog shows.

  std::string collation;          // The default for its columns.
  Flavor flavor = Flavor::mysql;  // It decides how the catalog spells a default.
  // Only under topics.schema_changes, and not as the catalog is read: the table as its DDL has declared it.
  std::optional<TableOutline> outline;

  // False for views and sequences.
  bool holds_rows() const { return type == "BASE TABLE" || type == "SYSTEM VERSIONED"; }

  // Returns the key of the table's records: the primary key, else the index over `known`, which is the
  // topic's key so far, else the first key. Returns null if there is none.
  const CatalogKey* key(const ColumnNames& known) const;
  TableDefinition definition(const ColumnNames& known) const;
  // Whether these columns have a unique index, and are not the primary key.
  bool is_secondary_key(const ColumnNames& names) const;

  // Whether the two definitions agree in all that affects the rows that are read.
  bool is_same_table(const CatalogTable& other) const;
};

// The tables' definitions as the preflight read them, when the log had reached `log_end`. The log reader
// uses each until a statement names its table, in place of asking the server again in four round trips.
struct EarlyCatalog {
  FilePlace log_end;
  std::map<TableName, CatalogTable> tables;
};

// Returns the key for the rows that follow `map` in the log. The map's own primary key cannot simply be used:
// where a table has none, the map names a unique index in its place, and it never names an index on prefixes.
// So `known` stays the key unless the map shows that the key really was another. `today` is the table's
// current definition, or null if the table is gone.
ColumnNames key_in_log(const TableMap& map, const CatalogTable* today, const ColumnNames& known);

bool is_system_database(const std::string& name);

}  // namespace tailrace::mysql
