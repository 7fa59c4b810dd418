#include "postgres/table_parts.h"

#include <fmt/core.h>

#include <algorithm>

namespace tailrace::postgres {
namespace {

// Truncating one partition is not published, but gives it a new file.
std::vector<TablePart> partitions_of(Connection& connection, const CatalogTable& table,
                                     const TableState* stored) {
  std::vector<TablePart> parts;
  for (const CatalogLeaf& leaf : table.leaves) {
    TablePart& part = parts.emplace_back(TablePart{fmt::format("{}/{}", leaf.oid, leaf.file)});
    if (stored == nullptr || std::ranges::binary_search(stored->parts, part.id)) continue;
    part.empty =
        connection.query(fmt::format("SELECT pg_relation_size({})", leaf.oid)).first().text(0) == "0";
  }
  return parts;
}

// These bring no rows when they first appear, but rows may have been missed if one goes.
void add_publication_parts(const Publication& publication, const CatalogTable& table,
                           std::vector<TablePart>& parts) {
  parts.push_back({"publication/" + publication.revision, true});
  if (const auto member = publication.memberships.find(table.oid); member != publication.memberships.end()) {
    parts.push_back({fmt::format("member/{}", member->second), true});
  }
}

}  // namespace

std::vector<TablePtr> list_schemas(Connection& connection, const CapturePlan& plan,
                                   const Publishing& publishing, const TableStates& stored) {
  std::vector<TablePtr> schemas;
  for (const auto& [name, table] :
       describe_tables(connection, connection.database(), plan.captured, publishing, stored)) {
    TableSchema schema = *table.decoder.schema();
    const TableState* state = stored.contains(name) ? &stored.at(name) : nullptr;
    if (table.catalog.partitioned) schema.parts = partitions_of(connection, table.catalog, state);
    if (publishing.publication && publishing.publication->tables.contains(name)) {
      add_publication_parts(*publishing.publication, table.catalog, schema.parts);
    } else {
      schema.missed_changes = state != nullptr && publishing.by != Publishing::By::nobody;
    }
    schemas.push_back(std::make_shared<const TableSchema>(std::move(schema)));
  }
  return schemas;
}

}  // namespace tailrace::postgres
