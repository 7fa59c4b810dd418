#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "postgres/catalog/tables.h"

namespace tailrace::postgres {

// The part of a table that the log carries. The snapshot reads the same part.
struct PublishedPart {
  std::optional<std::set<std::string>> columns;  // All that can be published, if not given.
  std::string row_filter;                        // SQL, or empty.
  bool stored_generated = false;                 // Stored generated columns can be published.

  std::vector<CatalogColumn> columns_of(const CatalogTable& table) const;
};

struct Publication {
  Oid oid = 0;
  bool owned = false;
  bool has_row_changes = false;  // Inserts, updates and deletes, all three.
  bool has_truncates = false;
  bool via_root = false;
  bool lists_whole_tables = false;  // One by one, as a publication that tailrace made does.
  std::map<TableName, PublishedPart> tables;
  // These change if the log may have left something out for a while, even if all is as it was by now.
  std::string revision;
  std::map<Oid, Oid> memberships;  // By table.
};

std::optional<Publication> load_publication(Connection& connection, const std::string& name);

// What a publication that this program made carries of each table.
PublishedPart whole_table(int server_version);

std::string create_publication_sql(const std::string& name, const std::vector<TableName>& tables,
                                   int server_version);
std::string add_to_publication_sql(const std::string& name, const std::vector<TableName>& tables);

// Makes the publication if it is missing, and has it list exactly these tables. Returns its OID.
Oid publish_exactly(Connection& connection, const std::string& name, const std::set<TableName>& tables);

void drop_publication(Connection& connection, const std::string& name);

}  // namespace tailrace::postgres
