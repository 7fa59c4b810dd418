#pragma once

#include <cstdint>
#include <string>
#include <vector>
#include "mysql/codec/catalog_column.h"
#include "mysql/codec/table_map.h"
#include "state/state.h"

namespace tailrace::mysql {

using ColumnNames = std::vector<std::string>;

// A unique index over columns that are all NOT NULL.
struct CatalogKey {
  std::string index;
  ColumnNames columns;
  std::vector<bool> descending;
  bool ordered = true;  // It gives rows in the order of its columns. One on prefixes or hashes does not.

  bool is_primary() const { return index == "PRIMARY"; }
  bool operator==(const CatalogKey&) const = default;
};

struct CatalogTable {
  TableName name;
  std::string type;  // TABLE_TYPE
  std::string engine;
  std::string created;
  bool transactional = true;
  std::uint64_t rows_estimated = 0;
  std::vector<CatalogColumn> columns;  // Those that this account may read.
  // Over those columns, in the server's order, which begins with the one it takes as primary.
  std::vector<CatalogKey> keys;
  bool cascades = false;  // One of its foreign keys changes its rows by itself.

  bool lacks_columns = false;      // The account is granted columns one by one, so the table may have more.
  std::size_t unreadable_min = 0;  // It has at least this many more,
  ColumnNames denied_columns;      // and these are the ones whose names show.

  // Views and sequences do not.
  bool holds_rows() const { return type == "BASE TABLE" || type == "SYSTEM VERSIONED"; }

  // The primary key; else the index on `known`, the key so far; else the first; else null.
  const CatalogKey* key(const ColumnNames& known) const;
  TableDefinition definition(const ColumnNames& known) const;

  // Whether rows read from one could pass for rows of the other.
  bool is_same_table(const CatalogTable& other) const;
};

// Empty if the state has no such table.
ColumnNames stored_key(const TableStates& stored, const TableName& table);

// The key of the rows after `map`. A table map names a unique index as primary where there is none, and names
// none on prefixes, so `known` stands unless the map shows that the key really was another. `today` is null
// if the table is gone.
ColumnNames key_in_log(const TableMap& map, const CatalogTable* today, const ColumnNames& known);

bool is_system_database(const std::string& name);

}  // namespace tailrace::mysql
