#include "postgres/catalog/publication.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/hash.h"
#include "config/names.h"
#include "postgres/client/sql.h"

namespace tailrace::postgres {
namespace {

constexpr int generated_columns_version = 180000;

// ONLY leaves out the tables that inherit from these. Partitions are still published with their root.
std::string only_these(const std::vector<TableName>& tables) {
  std::string list;
  for (const TableName& table : tables) list += (list.empty() ? "TABLE ONLY " : ", ONLY ") + sql::name(table);
  return list;
}

// Lists the same tables as pg_publication_tables. That view is avoided because it opens each table, so it
// waits for their locks, and fails if one is dropped meanwhile. OIDs below 16384 are the system's own.
constexpr const char* published_query = R"(
  WITH RECURSIVE named (oid) AS (
    SELECT oid FROM pg_class WHERE relkind IN ('r', 'p') AND relpersistence = 'p' AND oid >= 16384
      AND ({all} OR relnamespace = ANY ({schemas}))
    UNION SELECT prrelid FROM pg_publication_rel WHERE prpubid = {publication}
  ), below (oid) AS (
    SELECT inhrelid FROM pg_inherits JOIN pg_class c ON c.oid = inhrelid AND relispartition
    WHERE inhparent IN (SELECT oid FROM named)
    UNION SELECT inhrelid FROM below JOIN pg_inherits ON inhparent = below.oid)
  SELECT c.oid, relnamespace, nspname, relname, CASE WHEN relnamespace = ANY ({schemas}) THEN (
      SELECT min(xmin::text) FROM pg_depend
      WHERE classid = 'pg_class'::regclass AND objid = c.oid AND refclassid = 'pg_namespace'::regclass) END AS moved_by
  FROM (TABLE named {combined} TABLE below) listed JOIN pg_class c USING (oid)
    JOIN pg_namespace n ON n.oid = relnamespace
  WHERE relkind <> 'p' OR {via_root})";

// Lists the columns of each table that has a column list or a row filter. The columns that a filter uses are
// found by their numbers in its stored expression tree.
constexpr const char* narrowed_query = R"(
  SELECT prrelid, attname, attnum = ANY (prattrs::int2[]) AS listed, prqual IS NOT NULL AS has_filter,
    strpos(prqual::text, ':varattno ' || attnum || ' ') > 0 AS filtered
  FROM pg_publication_rel JOIN pg_attribute ON attrelid = prrelid AND attnum > 0 AND NOT attisdropped
  WHERE prpubid = {publication} AND (prqual IS NOT NULL OR prattrs IS NOT NULL))";

// Returns the OID of each schema's entry in the publication, by the schema's OID.
std::map<Oid, Oid> published_schemas(Connection& connection, Oid publication) {
  std::map<Oid, Oid> schemas;
  if (connection.server_version() < column_lists_version) return schemas;
  for (const ResultRow& row : connection.query(fmt::format(
           "SELECT oid, pnnspid FROM pg_publication_namespace WHERE pnpubid = {}", publication))) {
    schemas[row.oid("pnnspid")] = row.oid("oid");
  }
  return schemas;
}

std::map<Oid, PublishedPart> narrowed_parts(Connection& connection, const Publication& publication) {
  std::map<Oid, PublishedPart> parts;
  if (connection.server_version() < column_lists_version) return parts;
  for (const ResultRow& row :
       connection.query(fmt::format(narrowed_query, fmt::arg("publication", publication.oid)))) {
    PublishedPart& part = parts[row.oid("prrelid")];
    part.is_filtered = row.flag("has_filter");
    if (row.flag("filtered")) part.filter_columns.insert(row.text("attname"));
    if (!row.is_null("listed") && !part.columns) part.columns.emplace();
    if (row.flag("listed")) part.columns->insert(row.text("attname"));
    // A list can name a generated column whatever the publication's option says.
    part.stored_generated = part.columns ? connection.server_version() >= generated_columns_version
                                         : publication.stored_generated;
  }
  return parts;
}

void load_published_tables(Connection& connection, Publication& publication, bool all) {
  const std::map<Oid, Oid> entries = published_schemas(connection, publication.oid);
  std::vector<Oid> schemas;
  schemas.reserve(entries.size());
  for (const auto& [schema, entry] : entries) schemas.push_back(schema);
  const std::map<Oid, PublishedPart> narrowed = narrowed_parts(connection, publication);
  publication.lists_whole_tables = !all && schemas.empty() && narrowed.empty();
  for (const ResultRow& row : connection.query(
           fmt::format(published_query, fmt::arg("all", all), fmt::arg("schemas", sql::oid_array(schemas)),
                       fmt::arg("publication", publication.oid), fmt::arg("via_root", publication.via_root),
                       fmt::arg("combined", publication.via_root ? "EXCEPT" : "UNION")))) {
    PublishedPart& part = publication.tables[{row.text("nspname"), row.text("relname")}];
    part.stored_generated = publication.stored_generated;
    if (const auto found = narrowed.find(row.oid("oid")); found != narrowed.end()) part = found->second;
    const auto entry = entries.find(row.oid("relnamespace"));
    if (entry == entries.end()) continue;
    publication.schema_links[row.oid("oid")] = fmt::format("{}/{}", entry->second, row.text("moved_by"));
    // The server ignores a table's row filter if its whole schema is published too.
    part.is_filtered = false;
  }
}

}  // namespace

std::vector<CatalogColumn> PublishedPart::columns_of(const CatalogTable& table) const {
  std::vector<CatalogColumn> published = table.columns;
  std::erase_if(published, [&](const CatalogColumn& column) {
    const bool can_be_published = column.generated == '\0' || (column.generated == 's' && stored_generated);
    return !can_be_published || (columns && !columns->contains(column.name));
  });
  return published;
}

PublishedPart whole_table(int server_version) {
  return {.stored_generated = server_version >= generated_columns_version};
}

std::optional<Publication> load_publication(Connection& connection, const std::string& name) {
  const Result found = connection.query(fmt::format(
      "SELECT oid, xmin, pg_has_role(pubowner, 'USAGE') AS owned, pubinsert AND pubupdate AND pubdelete AS "
      "rows,"
      " pubinsert AND NOT pubupdate AND NOT pubdelete AS only_inserts,"
      " pubtruncate, pubviaroot, puballtables, {} AS generated FROM pg_publication WHERE pubname = {}",
      connection.server_version() >= generated_columns_version ? "pubgencols = 's'" : "false",
      sql::text(name)));
  if (found.empty()) return std::nullopt;
  const ResultRow& head = found.first();
  Publication publication{.oid = head.oid("oid"),
                          .owned = head.flag("owned"),
                          .has_row_changes = head.flag("rows"),
                          .has_only_inserts = head.flag("only_inserts"),
                          .has_truncates = head.flag("pubtruncate"),
                          .via_root = head.flag("pubviaroot"),
                          .stored_generated = head.flag("generated"),
                          .revision = head.text("xmin")};
  for (const ResultRow& row :
       connection.query(fmt::format("SELECT r.oid, prrelid, nspname, relname FROM pg_publication_rel r JOIN "
                                    "pg_class c ON c.oid = prrelid"
                                    " JOIN pg_namespace n ON n.oid = relnamespace WHERE prpubid = {}",
                                    publication.oid))) {
    publication.memberships[row.oid("prrelid")] = {row.oid("oid"),
                                                   {row.text("nspname"), row.text("relname")}};
  }
  load_published_tables(connection, publication, head.flag("puballtables"));
  return publication;
}

std::string load_row_filter(Connection& connection, Oid publication, Oid table) {
  const Result found = connection.query(fmt::format(
      "SELECT pg_get_expr(prqual, prrelid) FROM pg_publication_rel WHERE prpubid = {} AND prrelid = {}",
      publication, table));
  return found.empty() ? "" : found.first().text(0);
}

void reload_publication(Connection& connection, const std::string& name, Publication& publication) {
  std::optional<Publication> now = load_publication(connection, name);
  if (!now || now->oid != publication.oid || (publication.has_row_changes && !now->has_row_changes) ||
      (publication.has_only_inserts && !now->has_only_inserts))
    throw Outage("publication " + name + " was dropped or altered");
  publication = std::move(*now);
}

std::string inserts_publication_name(const std::string& name) {
  const std::string plain = name + "_inserts";
  return plain.size() <= config::postgres_name_bytes_max
             ? plain
             : fmt::format("tailrace_{:016x}_inserts", fnv1a(name));
}

std::string publish_all_changes_sql(const std::string& name) {
  return fmt::format("ALTER PUBLICATION {} SET (publish = 'insert, update, delete, truncate');",
                     sql::name(name));
}

std::string publish_inserts_sql(const std::string& name) {
  return fmt::format("ALTER PUBLICATION {} SET (publish = 'insert, truncate');", sql::name(name));
}

std::string create_publication_sql(const std::string& name, const std::vector<TableName>& tables,
                                   int server_version, bool only_inserts) {
  return fmt::format(
      "CREATE PUBLICATION {}{}{} WITH ({}publish_via_partition_root = true{});", sql::name(name),
      tables.empty() ? "" : " FOR ", only_these(tables), only_inserts ? "publish = 'insert, truncate', " : "",
      server_version >= generated_columns_version ? ", publish_generated_columns = stored" : "");
}

std::string add_to_publication_sql(const std::string& name, const std::vector<TableName>& tables) {
  return fmt::format("ALTER PUBLICATION {} ADD {};", sql::name(name), only_these(tables));
}

std::string drop_from_publication_sql(const std::string& name, const TableName& table) {
  return fmt::format("ALTER PUBLICATION {} DROP {};", sql::name(name), only_these({table}));
}

std::string publish_via_root_sql(const std::string& name) {
  return fmt::format("ALTER PUBLICATION {} SET (publish_via_partition_root = true);", sql::name(name));
}

std::string publish_generated_sql(const std::string& name) {
  return fmt::format("ALTER PUBLICATION {} SET (publish_generated_columns = stored);", sql::name(name));
}

void drop_publication(Connection& connection, const std::string& name) {
  connection.query("DROP PUBLICATION IF EXISTS " + sql::name(name));
}

}  // namespace tailrace::postgres
