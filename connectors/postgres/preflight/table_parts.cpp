#include "postgres/preflight/table_parts.h"

#include <fmt/core.h>

#include <algorithm>

#include "model/part_marks.h"
#include "postgres/catalog/fingerprints.h"
#include "postgres/catalog/stored_definition.h"
#include "postgres/client/sql.h"

namespace tailrace::postgres {
namespace {

// Asks whether all rows of a new partition are in the log. They are if it is empty, or if it was created as a
// partition and not attached. ATTACH rewrites the catalog rows of its columns, which are otherwise as old as
// those of its system columns. Asking for the size of a locked partition would wait, so that one is assumed
// to have rows.
constexpr const char* logged_query = R"(
  SELECT CASE WHEN EXISTS (SELECT FROM pg_inherits WHERE inhrelid = {0} AND inhparent = {1})
               AND (SELECT count(DISTINCT concat(xmin, ' ', cmin)) FROM pg_attribute WHERE attrelid = {0}) = 1
         THEN true
         WHEN EXISTS (SELECT FROM pg_locks WHERE relation = {0} AND mode = 'AccessExclusiveLock') THEN false
         ELSE pg_relation_size({0}) = 0 END)";

// The log does not carry the TRUNCATE of a single partition, but the partition gets a new file. So the file
// is in the part's id, unless truncates are skipped anyway. A keyless table of inserts is a log, whose old
// partitions are dropped or truncated as a routine, and it is not read again for that.
std::vector<TablePart> partitions_of(Connection& connection, const CatalogTable& table,
                                     const TableState* stored, TruncateMode truncate, bool is_log) {
  std::vector<TablePart> parts;
  for (const CatalogLeaf& leaf : table.leaves) {
    const bool minds_file = !is_log && truncate != TruncateMode::skip;
    TablePart& part = parts.emplace_back(
        TablePart{fmt::format("{}/{}{}", leaf.oid, minds_file ? leaf.file : 0, leaf.links)});
    if (is_log) part.id.insert(0, 1, expendable_part_mark);
    if (stored == nullptr || std::ranges::binary_search(stored->parts, part.id)) continue;
    part.is_logged =
        leaf.file == leaf.oid &&
        connection.query(fmt::format(fmt::runtime(logged_query), leaf.oid, table.oid)).first().text(0) == "t";
  }
  return parts;
}

// These parts bring no rows when they first appear. If one is replaced, the log may have missed changes.
void add_publication_parts(const Publication& publication, const CatalogTable& table,
                           std::vector<TablePart>& parts) {
  parts.push_back({"publication/" + publication.revision, true});
  if (const auto member = publication.memberships.find(table.oid); member != publication.memberships.end()) {
    parts.push_back({fmt::format("member/{}", member->second.oid), true});
  }
  if (const auto link = publication.schema_links.find(table.oid); link != publication.schema_links.end()) {
    // Publishing its schema lifts a table's row filter, and that does bring rows.
    parts.push_back({"schema/" + link->second, publication.tables.at(table.name).filter_columns.empty()});
  }
}

// Before tables had fingerprints, the keys of such a table lost their leading zeros.
bool has_outdated_keys(const CapturedTable& table, const TableState& stored) {
  return stored.fingerprint.columns.empty() && table.decoder.has_varbit_key();
}

}  // namespace

std::vector<TablePtr> list_schemas(Connection& connection, const CapturePlan& plan,
                                   const Publishing& publishing, const TableStates& stored,
                                   const TableSettings& settings) {
  std::vector<TablePtr> schemas;
  const std::map<TableName, CapturedTable> tables =
      describe_tables(connection, connection.database(), plan.captured, publishing, stored, RowFilters::skip);
  const Fingerprints fingerprints(connection, tables, publishing, settings.truncate);
  for (const auto& [name, table] : tables) {
    TableSchema schema = *table.decoder.schema();
    schema.definition = write_definition({table.columns, table.key.columns, table.types}, settings);
    const TableState* state = stored.contains(name) ? &stored.at(name) : nullptr;
    schema.fingerprint = fingerprints.of(table, state);
    const bool is_log = table.catalog.inserts_only && schema.key.empty();
    if (table.catalog.partitioned)
      schema.parts = partitions_of(connection, table.catalog, state, settings.truncate, is_log);
    const Publication* const carrier = publishing.carrier_of(name);
    const bool is_published = carrier != nullptr;
    if (is_published) add_publication_parts(*carrier, table.catalog, schema.parts);
    if (table.catalog.inserts_only) schema.parts.push_back({inserts_only_part, true});
    schema.missed_changes =
        state != nullptr && publishing.by != Publishing::By::nobody &&
        (!is_published || plan.with_gaps.contains(name) || has_outdated_keys(table, *state));
    for (const CatalogLeaf& leaf : table.catalog.leaves) {
      if (leaf.full_identity) continue;
      schema.whole_rows_fix += fmt::format("{}ALTER TABLE {} REPLICA IDENTITY FULL;",
                                           schema.whole_rows_fix.empty() ? "" : " ", sql::name(leaf.name));
    }
    schemas.push_back(std::make_shared<const TableSchema>(std::move(schema)));
  }
  return schemas;
}

}  // namespace tailrace::postgres
