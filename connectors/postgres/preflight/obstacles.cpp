#include "postgres/preflight/obstacles.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "postgres/client/sql.h"
#include "postgres/preflight/publication_coverage.h"

namespace tailrace::postgres {
namespace {

bool lists(const std::vector<std::string>& names, const std::string& name) {
  return std::ranges::find(names, name) != names.end();
}

std::optional<Obstacle> leaf_obstacle(const CatalogTable& table, const CatalogLeaf& leaf,
                                      const CatalogKey* key, int server_version) {
  if (auto obstacle = identity_obstacle(table, leaf, server_version)) return obstacle;
  if (leaf.full_identity) return std::nullopt;
  if (key &&
      !std::ranges::all_of(key->columns, [&](const auto& name) { return lists(leaf.identity, name); })) {
    return Obstacle{
        subject_of(table, leaf) +
            " has a replica identity that leaves out a key column, so a delete would lack its key",
        "ALTER TABLE " + sql::name(leaf.name) +
            (key->primary ? " REPLICA IDENTITY DEFAULT;" : " REPLICA IDENTITY FULL;")};
  }
  return std::nullopt;
}

// A topic that has keys must not get records with none, unless `resync` allows it.
bool has_lost_key(const CaptureRequest& request, const CatalogTable& table) {
  const auto stored = request.stored.find(table.name);
  return table.keys.empty() && stored != request.stored.end() && !stored->second.key.empty() &&
         !stored->second.may_rekey;
}

// What keeps the log from carrying the table's updates and deletes.
std::optional<Obstacle> changes_obstacle(const CaptureRequest& request, const CatalogTable& table) {
  const CatalogKey* key = table.key(stored_key(request.stored, table.name));
  // A new partition inherits a primary key, but no other replica identity.
  if (table.partitioned && request.publishing.by == Publishing::By::tailrace && (!key || !key->primary)) {
    return Obstacle{
        "it has no primary key, so publishing it would make updates and deletes of its future partitions "
        "fail",
        fmt::format("ALTER TABLE {} ADD PRIMARY KEY (...);", sql::name(table.name))};
  }
  for (const CatalogLeaf& leaf : table.leaves) {
    if (auto obstacle = leaf_obstacle(table, leaf, key, request.server.version)) return obstacle;
  }
  return std::nullopt;
}

// A column that a rule leaves out, under this name or an earlier one, is never selected. It needs no grant.
std::optional<Obstacle> reading_obstacle(const CaptureRequest& request, const CatalogTable& table) {
  if (std::ranges::all_of(table.columns, &CatalogColumn::readable)) return std::nullopt;
  const TableRule rule = request.column_rules.rule_for(shape_of(request, table));
  std::vector<CatalogColumn> sent = published_columns(request, table);
  const bool leaves_any_out =
      std::erase_if(sent, [&](const CatalogColumn& column) { return rule.leaves_out(column.name); }) > 0;
  std::vector<std::string> denied;
  for (const CatalogColumn& column : sent) {
    if (!column.readable) denied.push_back(column.name);
  }
  if (denied.empty()) return std::nullopt;
  const std::string& role = request.server.role;
  const bool by_column = leaves_any_out || denied.size() < sent.size();
  return Obstacle{fmt::format("role {} may not read {}", role, table.name.dotted()),
                  fmt::format("GRANT SELECT{} ON {} TO {};", by_column ? " (" + sql::names(denied) + ')' : "",
                              sql::name(table.name), sql::name(role))};
}

}  // namespace

bool takes_only_inserts(const CaptureRequest& request, const CatalogTable& table) {
  const Publishing& publishing = request.publishing;
  if (publishing.by == Publishing::By::nobody || has_lost_key(request, table) ||
      !request.rules.rule_for(table.name).append_only.value_or(false))
    return false;
  if (publishing.by == Publishing::By::owner) {
    const Publication* const carrier = publishing.carrier_of(table.name);
    if (carrier != nullptr ? carrier->has_only_inserts : publishing.publication->has_only_inserts)
      return true;
  }
  return changes_obstacle(request, table).has_value();
}

std::optional<Obstacle> find_obstacle(const CaptureRequest& request, const CatalogTable& table) {
  const Publishing& publishing = request.publishing;
  const CatalogKey* key = table.key(stored_key(request.stored, table.name));
  const std::vector<CatalogColumn> columns = published_columns(request, table);
  for (const std::string& name : key ? key->columns : std::vector<std::string>()) {
    if (std::ranges::find(columns, name, &CatalogColumn::name) != columns.end()) continue;
    return Obstacle{fmt::format("the log does not carry its key column {}", name),
                    "publish that column; a generated one needs PostgreSQL 18"};
  }
  if (publishing.by == Publishing::By::nobody) return std::nullopt;
  for (const CatalogLeaf& leaf : table.leaves) {
    if (auto obstacle = unlogged_obstacle(table, leaf)) return obstacle;
  }
  if (table.inserts_only) return std::nullopt;
  if (!publishing.serves_only_inserts) return changes_obstacle(request, table);
  std::vector<Obstacle> steps;
  if (const std::optional<Obstacle> obstacle = changes_obstacle(request, table)) steps.push_back(*obstacle);
  steps.push_back({fmt::format("publication {} publishes only inserts", publishing.name),
                   publish_all_changes_sql(publishing.name)});
  return joined(steps);
}

std::vector<Obstacle> access_obstacles(const CaptureRequest& request, const CatalogTable& table) {
  const std::string& role = request.server.role;
  std::vector<Obstacle> obstacles;
  if (!table.schema_usable) {
    obstacles.push_back(
        {fmt::format("role {} may not use schema {}", role, table.name.schema),
         fmt::format("GRANT USAGE ON SCHEMA {} TO {};", sql::name(table.name.schema), sql::name(role))});
  }
  if (auto obstacle = reading_obstacle(request, table)) obstacles.push_back(std::move(*obstacle));
  if (table.row_security) {
    obstacles.push_back(
        {fmt::format("row security keeps role {} from reading all of {}", role, table.name.dotted()),
         fmt::format("ALTER ROLE {} BYPASSRLS;", sql::name(role))});
  }
  return obstacles;
}

void offer_append_only(const CaptureRequest& request, const CatalogTable& table, std::string& fix) {
  if (request.publishing.by == Publishing::By::nobody || table.inserts_only || has_lost_key(request, table) ||
      !std::ranges::all_of(table.leaves, &CatalogLeaf::logged) ||
      !(request.publishing.serves_only_inserts || changes_obstacle(request, table)))
    return;
  fix += fix.ends_with(';') ? " " : "; ";
  fix += "or instead, if its rows are never updated or deleted, set append_only: true in a rule for it";
}

Obstacle joined(const std::vector<Obstacle>& obstacles) {
  Obstacle all = obstacles.front();
  for (const Obstacle& next : std::span(obstacles).subspan(1)) {
    all.why += "; and " + next.why;
    const bool follows_statement = all.fix.ends_with(';');
    const bool is_statement =
        next.fix.starts_with("ALTER ") || next.fix.starts_with("GRANT ") || next.fix.starts_with("CREATE ");
    if (!follows_statement) all.fix += ';';
    all.fix += (follows_statement && is_statement ? " " : " then ") + next.fix;
  }
  return all;
}

}  // namespace tailrace::postgres
