#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "postgres/catalog/tables.h"

namespace tailrace::postgres {

// Version 15 brought column lists, row filters, and publications of whole schemas.
inline constexpr int column_lists_version = 150000;

// The rows and columns of a table that the log carries. A snapshot reads the same ones.
struct PublishedPart {
  // The column list. Without one, the log carries every column that it can.
  std::optional<std::set<std::string>> columns;
  bool is_filtered = false;              // load_row_filter() gives the condition.
  bool stored_generated = false;         // Stored generated columns can be published.
  std::set<std::string> filter_columns;  // The columns that the row filter uses.

  std::vector<CatalogColumn> columns_of(const CatalogTable& table) const;
};

struct Publication {
  struct Membership {
    Oid oid = 0;
    TableName table;
  };

  Oid oid = 0;
  bool owned = false;
  bool has_row_changes = false;   // It publishes all of inserts, updates and deletes.
  bool has_only_inserts = false;  // Of those three.
  bool has_truncates = false;
  bool via_root = false;
  bool stored_generated = false;  // This applies to the tables that have no column list.
  // It names each table, with no filter or column list, as tailrace's own publication does.
  bool lists_whole_tables = false;
  std::map<TableName, PublishedPart> tables;
  // These two change whenever the publication is altered, or a table is dropped from it and added again. So
  // they show that the log may have missed changes for a while, even if the publication looks as before.
  std::string revision;
  std::map<Oid, Membership> memberships;  // By the table's OID.
  // For each table that is published with its schema, a text that changes when the schema leaves the
  // publication, or the table leaves the schema.
  std::map<Oid, std::string> schema_links;
};

// It locks no table.
std::optional<Publication> load_publication(Connection& connection, const std::string& name);

// Returns the table's row filter as an SQL condition, or an empty text. It locks the table.
std::string load_row_filter(Connection& connection, Oid publication, Oid table);

// Loads the publication again. Throws Outage if it was dropped, or no longer
// publishes the kinds of row change that it did.
void reload_publication(Connection& connection, const std::string& name, Publication& publication);

// Returns what tailrace's own publication carries of every table.
PublishedPart whole_table(int server_version);

// The name of the publication of inserts that goes with this one.
std::string inserts_publication_name(const std::string& name);

std::string create_publication_sql(const std::string& name, const std::vector<TableName>& tables,
                                   int server_version, bool only_inserts = false);
std::string publish_all_changes_sql(const std::string& name);
std::string publish_inserts_sql(const std::string& name);
std::string add_to_publication_sql(const std::string& name, const std::vector<TableName>& tables);
std::string drop_from_publication_sql(const std::string& name, const TableName& table);
std::string publish_via_root_sql(const std::string& name);
std::string publish_generated_sql(const std::string& name);

void drop_publication(Connection& connection, const std::string& name);

}  // namespace tailrace::postgres
