#include "postgres/preflight/publication_coverage.h"

#include <fmt/core.h>

#include <algorithm>

namespace tailrace::postgres {
namespace {

std::string publish_inserts_of(const CaptureRequest& request, const std::vector<TableName>& tables) {
  const Publishing& publishing = request.publishing;
  return publishing.inserts.publication
             ? add_to_publication_sql(publishing.inserts_name(), tables)
             : create_publication_sql(publishing.inserts_name(), tables, request.server.version, true);
}

}  // namespace

bool is_published(const CaptureRequest& request, const TableName& name) {
  return request.publishing.publication && request.publishing.publication->tables.contains(name);
}

bool is_in_inserts_publication(const CaptureRequest& request, const TableName& name) {
  return request.publishing.inserts.publication &&
         request.publishing.inserts.publication->tables.contains(name);
}

bool needs_inserts_publication(const CaptureRequest& request, const CatalogTable& table) {
  return table.inserts_only &&
         (request.publishing.by != Publishing::By::owner || !is_published(request, table.name));
}

std::vector<CatalogColumn> published_columns(const CaptureRequest& request, const CatalogTable& table) {
  const int version = request.server.version;
  PublishedPart part = request.publishing.part_of(table.name, version);
  // publish_exactly() is about to set publish_generated_columns.
  if (request.publishing.by == Publishing::By::tailrace && needs_generated_columns(table, version))
    part.stored_generated = true;
  return part.columns_of(table);
}

TableSchema shape_of(const CaptureRequest& request, const CatalogTable& table) {
  TableSchema shape{.name = table.name, .id = std::to_string(table.oid), .numbered = table.column_ids()};
  const CatalogKey* key = table.key(stored_key(request.stored, table.name));
  for (const CatalogColumn& column : published_columns(request, table)) {
    if (key && std::ranges::count(key->columns, column.name) > 0) shape.key.push_back(shape.columns.size());
    shape.columns.push_back({column.name});
  }
  return shape;
}

std::string publish_sql(const CaptureRequest& request, const std::vector<const CatalogTable*>& tables) {
  const Publishing& publishing = request.publishing;
  std::vector<TableName> names;
  bool needs_generated = false;
  for (const CatalogTable* table : tables) {
    names.push_back(table->name);
    needs_generated = needs_generated || needs_generated_columns(*table, request.server.version);
  }
  if (!publishing.publication) return create_publication_sql(publishing.name, names, request.server.version);
  const bool lacks_option = needs_generated && !publishing.publication->stored_generated;
  return (lacks_option ? publish_generated_sql(publishing.name) + ' ' : "") +
         add_to_publication_sql(publishing.name, names);
}

std::optional<Obstacle> unpublished_obstacle(const CaptureRequest& request, const CatalogTable& table) {
  const Publishing& publishing = request.publishing;
  if (publishing.by == Publishing::By::nobody) return std::nullopt;
  const bool is_second = needs_inserts_publication(request, table);
  if (is_second ? is_in_inserts_publication(request, table.name) : is_published(request, table.name))
    return std::nullopt;
  const std::string add =
      is_second ? publish_inserts_of(request, {table.name}) : publish_sql(request, {&table});
  if ((is_second ? publishing.inserts.by : publishing.by) == Publishing::By::tailrace) {
    // On a first start, check_right_to_publish() has one statement for all the first publication's tables.
    if (table.owned || (!request.has_position() && !is_second)) return std::nullopt;
    return Obstacle{fmt::format("role {} does not own it, and so may not publish it", request.server.role),
                    "have its owner run " + add};
  }
  const std::string name = is_second ? publishing.inserts_name() : publishing.name;
  const std::optional<Publication>& publication =
      is_second ? publishing.inserts.publication : publishing.publication;
  if (table.partitioned && publication && !publication->via_root) {
    const bool is_listed = publication->memberships.contains(table.oid) ||
                           std::ranges::any_of(table.leaves, [&](const CatalogLeaf& leaf) {
                             return publication->tables.contains(leaf.name);
                           });
    return Obstacle{fmt::format("publication {} does not publish partitions under their root", name),
                    publish_via_root_sql(name) + (is_listed ? "" : ' ' + add)};
  }
  return Obstacle{fmt::format("it is not in publication {}", name), add};
}

}  // namespace tailrace::postgres
