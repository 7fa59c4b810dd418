#include "postgres/catalog/publication.h"

#include <algorithm>
#include "base/error.h"
#include "base/log.h"
#include "postgres/sql.h"

namespace tailrace::postgres {
namespace {

constexpr int column_lists_version = 150000;
constexpr int generated_columns_version = 180000;

// ONLY keeps out the tables that inherit from these; partitions still come with their root.
std::string only_these(const std::vector<TableName>& tables) {
  std::string list;
  for (const TableName& table : tables) list += (list.empty() ? "TABLE ONLY " : ", ONLY ") + sql::name(table);
  return list;
}

// Whether a partitioned table is to be published, or is a member already.
bool involves_partitions(Connection& connection, const Publication& publication,
                         const std::set<TableName>& tables) {
  const Result roots = connection.query(
      "SELECT c.oid, nspname, relname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE "
      "relkind = 'p'");
  return std::ranges::any_of(roots, [&](const ResultRow& row) {
    return publication.memberships.contains(row.oid("oid")) ||
           tables.contains({row.text("nspname"), row.text("relname")});
  });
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
  const Result found = connection.query(
      fmt::format("SELECT oid, xmin, pg_has_role(pubowner, 'USAGE') AS owned, pubinsert AND "
                  "pubupdate AND pubdelete AS rows,"
                  " pubtruncate, pubviaroot, puballtables FROM pg_publication WHERE pubname = {}",
                  sql::text(name)));
  if (found.empty()) return std::nullopt;
  const ResultRow& head = found.first();
  Publication publication{head.oid("oid"), head.flag("owned"), head.flag("rows"), head.flag("pubtruncate"),
                          head.flag("pubviaroot")};

  publication.revision = head.text("xmin");
  for (const ResultRow& row : connection.query(
           fmt::format("SELECT oid, prrelid FROM pg_publication_rel WHERE prpubid = {}", publication.oid))) {
    publication.memberships.emplace(row.oid("prrelid"), row.oid("oid"));
  }

  publication.lists_whole_tables =
      !head.flag("puballtables") &&
      (connection.server_version() < column_lists_version ||
       connection
           .query(fmt::format("SELECT FROM pg_publication_namespace WHERE pnpubid = {0} UNION ALL SELECT "
                              "FROM pg_publication_rel"
                              " WHERE prpubid = {0} AND (prqual IS NOT NULL OR prattrs IS NOT NULL)",
                              publication.oid))
           .empty());

  const bool has_lists = connection.server_version() >= column_lists_version;
  const Result members = connection.query(fmt::format(
      "SELECT schemaname, tablename, {} WHERE pubname = {}",
      has_lists ? "rowfilter, attname FROM pg_publication_tables LEFT JOIN unnest(attnames) attname ON true"
                : "NULL AS rowfilter, NULL AS attname FROM pg_publication_tables",
      sql::text(name)));
  for (const ResultRow& row : members) {
    PublishedPart& part = publication.tables
                              .try_emplace({row.text("schemaname"), row.text("tablename")},
                                           whole_table(connection.server_version()))
                              .first->second;
    part.row_filter = row.text("rowfilter");
    if (row.is_null("attname")) continue;
    if (!part.columns) part.columns.emplace();
    part.columns->insert(row.text("attname"));
  }
  return publication;
}

std::string create_publication_sql(const std::string& name, const std::vector<TableName>& tables,
                                   int server_version) {
  return fmt::format(
      "CREATE PUBLICATION {}{}{} WITH (publish_via_partition_root = true{});", sql::name(name),
      tables.empty() ? "" : " FOR ", only_these(tables),
      server_version >= generated_columns_version ? ", publish_generated_columns = stored" : "");
}

std::string add_to_publication_sql(const std::string& name, const std::vector<TableName>& tables) {
  return fmt::format("ALTER PUBLICATION {} ADD {};", sql::name(name), only_these(tables));
}

Oid publish_exactly(Connection& connection, const std::string& name, const std::set<TableName>& tables) {
  std::optional<Publication> publication = load_publication(connection, name);
  if (!publication) {
    connection.query(create_publication_sql(name, {}, connection.server_version()));
    log::info("created publication {}", name);
    publication = load_publication(connection, name);
    if (!publication) throw Outage("publication " + name + " was dropped as soon as it was made");
  }
  // An adopted one is altered only if it must be, since that has every table repaired.
  if (!publication->via_root && involves_partitions(connection, *publication, tables)) {
    connection.query(
        fmt::format("ALTER PUBLICATION {} SET (publish_via_partition_root = true)", sql::name(name)));
    return publish_exactly(connection, name, tables);
  }
  // One table at a time: waiting for one lock while holding others could queue DDL, and writers behind it.
  for (const auto& [table, part] : publication->tables) {
    if (tables.contains(table)) continue;
    connection.query(fmt::format("ALTER PUBLICATION {} DROP {}", sql::name(name), only_these({table})));
  }
  for (const TableName& table : tables) {
    if (!publication->tables.contains(table)) connection.query(add_to_publication_sql(name, {table}));
  }
  return publication->oid;
}

void drop_publication(Connection& connection, const std::string& name) {
  connection.query("DROP PUBLICATION IF EXISTS " + sql::name(name));
}

}  // namespace tailrace::postgres
