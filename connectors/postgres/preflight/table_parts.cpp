#include "postgres/preflight/table_parts.h"

#include <fmt/core.h>

#include <algorithm>

namespace tailrace::postgres {
namespace {

// A partition that was made in place has all its rows in the log. ATTACH rewrites the catalog rows of its
// columns, which are otherwise as old as those of its system columns. Asking for the size of a locked
// partition would wait, so that one is taken to have rows.
constexpr const char* logged_query = R"(
  SELECT CASE WHEN EXISTS (SELECT FROM pg_inherits WHERE inhrelid = {0} AND inhparent = {1})
               AND (SELECT count(DISTINCT concat(xmin, ' ', cmin)) FROM pg_attribute WHERE attrelid = {0}) = 1
         THEN true
         WHEN EXISTS (SELECT FROM pg_locks WHERE relation = {0} AND mode = 'AccessExclusiveLock') THEN false
         ELSE pg_relation_size({0}) = 0 END)";

// Truncating one partition is not published, but gives it a new file. That is no reason for a repair if
// truncates are skipped.
std::vector<TablePart> partitions_of(Connection& connection, const CatalogTable& table,
                                     const TableState* stored, TruncateMode truncate) {
  std::vector<TablePart> parts;
  for (const CatalogLeaf& leaf : table.leaves) {
    TablePart& part = parts.emplace_back(TablePart{
        fmt::format("{}/{}{}", leaf.oid, truncate == TruncateMode::skip ? 0 : leaf.file, leaf.links)});
    if (stored == nullptr || std::ranges::binary_search(stored->parts, part.id)) continue;
    part.is_logged =
        leaf.file == leaf.oid &&
        connection.query(fmt::format(fmt::runtime(logged_query), leaf.oid, table.oid)).first().text(0) == "t";
  }
  return parts;
}

// These bring no rows when they first appear, but rows may have been missed if one goes.
void add_publication_parts(const Publication& publication, const CatalogTable& table,
                           std::vector<TablePart>& parts) {
  parts.push_back({"publication/" + publication.revision, true});
  if (const auto member = publication.memberships.find(table.oid); member != publication.memberships.end()) {
    parts.push_back({fmt::format("member/{}", member->second.oid), true});
  }
}

}  // namespace

std::vector<TablePtr> list_schemas(Connection& connection, const CapturePlan& plan,
                                   const Publishing& publishing, const TableStates& stored,
                                   TruncateMode truncate) {
  std::vector<TablePtr> schemas;
  for (const auto& [name, table] :
       describe_tables(connection, connection.database(), plan.captured, publishing, stored)) {
    TableSchema schema = *table.decoder.schema();
    const TableState* state = stored.contains(name) ? &stored.at(name) : nullptr;
    if (table.catalog.partitioned) schema.parts = partitions_of(connection, table.catalog, state, truncate);
    const bool is_published = publishing.publication && publishing.publication->tables.contains(name);
    if (is_published) add_publication_parts(*publishing.publication, table.catalog, schema.parts);
    schema.missed_changes = state != nullptr && publishing.by != Publishing::By::nobody &&
                            (!is_published || plan.just_published.contains(name));
    schemas.push_back(std::make_shared<const TableSchema>(std::move(schema)));
  }
  return schemas;
}

}  // namespace tailrace::postgres
