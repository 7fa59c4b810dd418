#include "postgres/catalog/captured_table.h"

#include <fmt/core.h>

#include <algorithm>

#include "connector/preflight.h"
#include "postgres/catalog/fingerprints.h"
#include "postgres/catalog/stored_definition.h"
#include "postgres/catalog/types.h"

namespace tailrace::postgres {

void Publishing::load(Connection& connection) {
  publication = load_publication(connection, name);
  inserts.publication = load_publication(connection, inserts_name());
}

const Publication* Publishing::carrier_of(const TableName& table) const {
  if (publication && publication->tables.contains(table)) return &*publication;
  return inserts.publication && inserts.publication->tables.contains(table) ? &*inserts.publication : nullptr;
}

PublishedPart Publishing::part_of(const TableName& table, int server_version) const {
  if (by == By::nobody) return {.stored_generated = true};
  if (const Publication* carrier = carrier_of(table)) return carrier->tables.at(table);
  return whole_table(server_version);
}

TableDescription CapturedTable::description() const {
  TableDescription result{.schema = decoder.schema()};
  for (const std::string& name : key.columns) {
    const CatalogColumn& column = *catalog.column(name);
    result.key_order +=
        fmt::format("{}:{}:{}:{};", column.number, column.type, column.modifier, column.collation);
  }
  for (const CatalogLeaf& leaf : catalog.leaves) result.rows_estimated += leaf.rows_estimated;
  return result;
}

std::map<TableName, CapturedTable> describe_tables(Connection& connection, const std::string& database,
                                                   const std::map<TableName, CatalogTable>& tables,
                                                   const Publishing& publishing, const TableStates& stored,
                                                   RowFilters filters) {
  std::set<Oid> type_oids;
  for (const auto& [name, table] : tables) {
    for (const CatalogColumn& column : table.columns) type_oids.insert(column.type);
  }
  const TypeCatalog types = load_types(connection, std::vector(type_oids.begin(), type_oids.end()));

  std::map<TableName, CapturedTable> described;
  for (const auto& [name, table] : tables) {
    const PublishedPart part = publishing.part_of(name, connection.server_version());
    std::vector<CatalogColumn> columns = part.columns_of(table);
    const Publication* const carrier = publishing.carrier_of(name);
    const auto has_identity = [](const CatalogLeaf& leaf) {
      return leaf.full_identity || !leaf.identity.empty();
    };
    // Where the log has no old rows at all, none lacks a column.
    const bool has_no_old_rows =
        table.inserts_only || (carrier != nullptr && (carrier->has_only_inserts ||
                                                      std::ranges::none_of(table.leaves, has_identity)));
    for (CatalogColumn& column : columns) column.in_old_rows = has_no_old_rows || table.logs_old(column.name);
    const CatalogKey* found_key = table.key(stored_key(stored, name));
    const auto is_published = [&](const std::string& column) {
      return std::ranges::find(columns, column, &CatalogColumn::name) != columns.end();
    };
    const CatalogKey key =
        found_key && std::ranges::all_of(found_key->columns, is_published) ? *found_key : CatalogKey{};
    RowDecoder decoder({.database = database,
                        .name = name,
                        .id = std::to_string(table.oid),
                        .fingerprint = {.storage = storage_of(table)},
                        .numbered = table.column_ids(),
                        .key_is_secondary = table.is_secondary_key(key.columns)},
                       columns, key.columns, types);
    const std::string filter = carrier != nullptr && part.is_filtered && filters == RowFilters::read
                                   ? load_row_filter(connection, carrier->oid, table.oid)
                                   : "";
    described.emplace(
        name, CapturedTable{table, columns, key, filter, std::move(decoder), types_of(columns, types)});
  }
  return described;
}

}  // namespace tailrace::postgres
