#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "config/settings.h"
#include "postgres/catalog/captured_table.h"

namespace tailrace::postgres {

// As Fingerprint::storage.
std::string storage_of(const CatalogTable& table);

// Makes the fingerprints of tables. The log has no statements, so the catalog is all that shows a migration.
// Some show only against the last look: `ALTER n TYPE int USING n * 100` leaves a new file, as VACUUM FULL
// does, and a new catalog row for the column, as SET DEFAULT does. Only both together change values.
class Fingerprints {
 public:
  // Loads what it needs to know of these tables, and locks none. `publishing` must outlive it.
  Fingerprints(Connection& connection, const std::map<TableName, CapturedTable>& tables,
               const Publishing& publishing, TruncateMode truncate);

  // `table` is one of those. `stored` is the record under its name, or null.
  Fingerprint of(const CapturedTable& table, const TableState* stored) const;

 private:
  // What the text of a type's values depends on, through domains, arrays, ranges and composites.
  struct TypeContent {
    std::vector<std::uint32_t> labels;  // Sorted.
    std::uint32_t attributes = 0;
  };

  void load_type_contents(Connection& connection, const std::set<Oid>& types);
  void load_filled_columns(Connection& connection, const std::map<Oid, Oid>& roots);
  bool may_hide_changes(const CatalogTable& table, bool has_new_file, bool is_rewritten) const;

  const Publishing& publishing_;
  const TruncateMode truncate_;
  std::map<Oid, TypeContent> types_;
  std::map<Oid, std::set<std::string>> filled_;  // By partitioned table: its columns that fill old rows.
};

}  // namespace tailrace::postgres
