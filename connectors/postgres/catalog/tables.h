#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "postgres/client/connection.h"
#include "postgres/codec/catalog_column.h"

// Reads the definitions of tables from the system catalog. None of these queries locks a user's table.
namespace tailrace::postgres {

// The OIDs below this are the system's own.
inline constexpr Oid first_user_oid = 16384;

// Runs `read` in a transaction whose queries all see the catalog at one moment, and wait only briefly for a
// lock. The server's own functions ignore the transaction's snapshot, so concurrent DDL can make one fail.
// Then `read` runs again.
void read_consistently(Connection& connection, const std::function<void()>& read);

struct ListedTable {
  Oid oid = 0;
  TableName name;
  bool is_partition = false;
};

// Lists the ordinary and partitioned tables outside the system's schemas, sorted by name.
std::vector<ListedTable> list_tables(Connection& connection);

// A unique index that can key records: its columns are NOT NULL, it is not deferrable, and it sorts in its
// columns' default order.
struct CatalogKey {
  std::vector<std::string> columns;
  std::vector<std::string> operator_schemas;  // The schema of each column's comparison operators.
  bool primary = false;
  bool identity = false;      // Named by REPLICA IDENTITY USING INDEX.
  Oid oid = 0;                // Its constraint's, which outlasts a REINDEX; or if it has none, its own.
  std::uint32_t made_by = 0;  // The transaction that made or last altered it. 0 if that was long ago.
};

// A relation that stores rows: an ordinary table itself, or one partition of a partitioned table.
struct CatalogLeaf {
  Oid oid = 0;
  TableName name;
  Oid file = 0;
  std::string links;  // This changes when it, or a parent of it, is detached and attached again.
  bool logged = true;
  bool full_identity = false;
  // The columns of the replica identity. Empty if the identity is FULL, or if there is none.
  std::vector<std::string> identity;
  std::uint64_t rows_estimated = 0;
  Oid toast = 0;  // The table that holds its large values, if it has one.
  // The transaction that last altered or truncated it, if that did too little to have written to it unlogged.
  std::uint32_t simple_xid = 0;
};

struct CatalogTable {
  Oid oid = 0;
  TableName name;
  bool partitioned = false;
  bool owned = false;  // This role owns it, or has its owner's rights.
  bool schema_usable = false;
  bool row_security = false;  // Row security is in force for this role.
  bool deferrable_primary_key = false;
  std::vector<CatalogColumn> columns;
  // The primary key comes first, then the replica identity's index, then the others by age.
  std::vector<CatalogKey> keys;
  std::vector<CatalogLeaf> leaves;
  int last_column_number = 0;  // Dropped columns count.
  bool inserts_only = false;  // Set by the capture plan: the log is to carry none of its updates and deletes.

  const CatalogColumn* column(std::string_view column_name) const;
  std::vector<ColumnId> column_ids() const;
  // Whether the log's old rows have this column, in every partition.
  bool logs_old(const std::string& column_name) const;

  // Returns the key of the table's records, or null. With no primary key or identity index, it prefers the
  // unique index over `used_so_far`, so that a new index does not change the topic's keys.
  const CatalogKey* key(const std::vector<std::string>& used_so_far) const;
  // Whether these columns have a unique index, and are neither the primary key nor the replica identity.
  bool is_secondary_key(const std::vector<std::string>& names) const;
};

// A table can have thousands of partitions, so callers that do not need them skip them.
enum class Partitions : std::uint8_t { load, skip };

// Tables that do not exist are left out.
std::map<Oid, CatalogTable> load_tables(Connection& connection, std::span<const Oid> oids,
                                        Partitions partitions = Partitions::load);

}  // namespace tailrace::postgres
