#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "postgres/catalog/tables.h"

namespace tailrace::postgres {

inline constexpr int column_lists_version = 150000;  // Row filters and whole schemas came with them.

// The part of a table that the log carries. The snapshot reads the same part.
struct PublishedPart {
  std::optional<std::set<std::string>> columns;  // All that can be published, if not given.
  std::string row_filter;                        // SQL, or empty.
  bool stored_generated = false;                 // Stored generated columns can be published.
  std::set<std::string> filter_columns;          // Those that the row filter uses.

  std::vector<CatalogColumn> columns_of(const CatalogTable& table) const;
};

struct Publication {
  struct Membership {
    Oid oid = 0;
    TableName table;
  };

  Oid oid = 0;
  bool owned = false;
  bool has_row_changes = false;  // Inserts, updates and deletes, all three.
  bool has_truncates = false;
  bool via_root = false;
  bool stored_generated = false;    // Of the tables that have no column list.
  bool lists_whole_tables = false;  // One by one, as a publication that tailrace made does.
  std::map<TableName, PublishedPart> tables;
  // These change if the log may have left something out for a while, even if all is as it was by now.
  std::string revision;
  std::map<Oid, Membership> memberships;  // By table.
};

// Only reading a row filter's SQL locks a table.
enum class RowFilters : std::uint8_t { read, skip };

std::optional<Publication> load_publication(Connection& connection, const std::string& name,
                                            RowFilters filters = RowFilters::read);

// Brings it up to date, without row filters. Throws Outage if it is gone, or no longer has all changes.
void reload_publication(Connection& connection, const std::string& name, Publication& publication);

// What a publication that this program made carries of each table.
PublishedPart whole_table(int server_version);

std::string create_publication_sql(const std::string& name, const std::vector<TableName>& tables,
                                   int server_version);
std::string add_to_publication_sql(const std::string& name, const std::vector<TableName>& tables);
std::string drop_from_publication_sql(const std::string& name, const TableName& table);
std::string publish_via_root_sql(const std::string& name);
std::string publish_generated_sql(const std::string& name);

void drop_publication(Connection& connection, const std::string& name);

}  // namespace tailrace::postgres
