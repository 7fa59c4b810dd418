#include "postgres/publication/replica_identity.h"

#include <fmt/core.h>

#include <algorithm>

#include "postgres/client/sql.h"

namespace tailrace::postgres {
namespace {

bool is_in_identity(const CatalogLeaf& leaf, const std::string& column) {
  return leaf.full_identity || std::ranges::count(leaf.identity, column) > 0;
}

// Only version 18 and later refuse a generated column in the identity. Earlier ones leave it out of the log.
bool has_generated_identity(const CatalogTable& table, const CatalogLeaf& leaf, char kind,
                            int server_version) {
  return whole_table(server_version).stored_generated &&
         std::ranges::any_of(table.columns, [&](const CatalogColumn& column) {
           return column.generated == kind && is_in_identity(leaf, column.name);
         });
}

std::optional<Obstacle> leaf_mismatch(const CatalogTable& table, const CatalogLeaf& leaf,
                                      const std::string& publication, const PublishedPart& part) {
  const std::string identity = "the replica identity of " + leaf.name.dotted();
  const std::string alter = "ALTER TABLE " + sql::name(leaf.name);
  const std::string publish_anew = drop_from_publication_sql(publication, table.name) + ' ' +
                                   add_to_publication_sql(publication, {table.name});
  if (part.columns && leaf.full_identity) {
    return Obstacle{
        fmt::format("it has a column list, and {} is FULL", identity),
        fmt::format("{} REPLICA IDENTITY DEFAULT; with a primary key; or, to publish all columns: {}", alter,
                    publish_anew)};
  }
  for (const std::string& column : leaf.identity) {
    if (!part.columns || part.columns->contains(column)) continue;
    return Obstacle{fmt::format("its column list lacks {}, which is in {}", column, identity),
                    fmt::format("add {} to the list; or, to publish all columns: {}", column, publish_anew)};
  }
  for (const std::string& column : part.filter_columns) {
    if (is_in_identity(leaf, column)) continue;
    return Obstacle{
        fmt::format("its row filter uses column {}, which is not in {}", column, identity),
        part.columns
            ? fmt::format("{} REPLICA IDENTITY USING INDEX ...; with a unique index over the key and {}",
                          alter, column)
            : alter + " REPLICA IDENTITY FULL;"};
  }
  return std::nullopt;
}

}  // namespace

std::string subject_of(const CatalogTable& table, const CatalogLeaf& leaf) {
  return table.partitioned ? "its partition " + leaf.name.dotted() : "it";
}

std::optional<Obstacle> unlogged_obstacle(const CatalogTable& table, const CatalogLeaf& leaf) {
  if (leaf.logged) return std::nullopt;
  return Obstacle{subject_of(table, leaf) + " is not in the write-ahead log",
                  "ALTER TABLE " + sql::name(leaf.name) + " SET LOGGED;"};
}

std::optional<Obstacle> identity_obstacle(const CatalogTable& table, const CatalogLeaf& leaf,
                                          int server_version) {
  const std::string subject = subject_of(table, leaf);
  const std::string alter = "ALTER TABLE " + sql::name(leaf.name);
  if (!leaf.logged) return unlogged_obstacle(table, leaf);
  if (has_generated_identity(table, leaf, 'v', server_version)) {
    return Obstacle{subject +
                        " has a virtual column in its replica identity, so publishing it would make its "
                        "updates and deletes fail",
                    alter + " REPLICA IDENTITY DEFAULT; with a primary key"};
  }
  if (leaf.full_identity || !leaf.identity.empty()) return std::nullopt;
  return Obstacle{subject +
                      " has no primary key or other replica identity that PostgreSQL can use, so publishing "
                      "it would make its updates and deletes fail",
                  alter + " REPLICA IDENTITY FULL; or give it a primary key"};
}

bool needs_generated_columns(const CatalogTable& table, int server_version) {
  return std::ranges::any_of(table.leaves, [&](const CatalogLeaf& leaf) {
    return has_generated_identity(table, leaf, 's', server_version);
  });
}

std::optional<Obstacle> publication_mismatch(const CatalogTable& table, const std::string& publication,
                                             const PublishedPart& part, int server_version) {
  for (const CatalogLeaf& leaf : table.leaves) {
    if (auto mismatch = leaf_mismatch(table, leaf, publication, part)) return mismatch;
  }
  if (part.stored_generated || !needs_generated_columns(table, server_version)) return std::nullopt;
  return Obstacle{"it leaves out generated columns, and the table has one in its replica identity",
                  publish_generated_sql(publication)};
}

}  // namespace tailrace::postgres
