#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "postgres/client/connection.h"
#include "postgres/codec/catalog_column.h"

// What the system catalog says of tables. None of these queries locks a user's table.
namespace tailrace::postgres {

struct ListedTable {
  Oid oid = 0;
  TableName name;
  bool is_partition = false;
};

// Ordinary and partitioned tables outside the system's schemas, by name.
std::vector<ListedTable> list_tables(Connection& connection);

// A unique index over NOT NULL columns, which is checked row by row and sorts as its columns do.
struct CatalogKey {
  std::vector<std::string> columns;
  std::vector<std::string> operator_schemas;  // Where each column's comparison operators live.
  bool primary = false;
  bool identity = false;  // Named by REPLICA IDENTITY USING INDEX.
};

// Where a table's rows are stored: in itself, or in a partition.
struct CatalogLeaf {
  Oid oid = 0;
  TableName name;
  Oid file = 0;
  std::string links;  // Changes when it, or a table above it, is attached anew.
  bool logged = true;
  bool full_identity = false;
  std::vector<std::string> identity;  // The columns of an old row, unless it is full. Empty if there is none.
  std::uint64_t rows_estimated = 0;
};

struct CatalogTable {
  Oid oid = 0;
  TableName name;
  bool partitioned = false;
  bool owned = false;  // By this role, or by one that it has the rights of.
  bool schema_usable = false;
  bool row_security = false;  // It applies to this role.
  bool deferrable_primary_key = false;
  std::vector<CatalogColumn> columns;
  std::vector<CatalogKey> keys;  // The primary one first, then the identity, then the oldest.
  std::vector<CatalogLeaf> leaves;

  const CatalogColumn* column(std::string_view column_name) const;
  std::vector<ColumnId> column_ids() const;
  // Whether the old rows of every partition have it.
  bool logs_old(const std::string& column_name) const;

  // The key of its records, or null. Among mere unique indexes it stays with the columns `used_so_far`.
  const CatalogKey* key(const std::vector<std::string>& used_so_far) const;
};

// Tables that do not exist are left out.
std::map<Oid, CatalogTable> load_tables(Connection& connection, std::span<const Oid> oids);

}  // namespace tailrace::postgres
