#include "postgres/catalog/fingerprints.h"

#include <fmt/core.h>

#include <algorithm>
#include <sstream>

#include "base/text.h"
#include "connector/digests.h"
#include "postgres/catalog/stored_definition.h"
#include "postgres/client/sql.h"

namespace tailrace::postgres {
namespace {

// A catalog row's xmin stands for its content. So nothing is derived from a label, and a label that is
// renamed and renamed back shows too.
constexpr const char* type_contents_query = R"(
  WITH RECURSIVE nested (root, oid) AS (
    SELECT oid, oid FROM unnest({types}) oid
    UNION
    SELECT root, part FROM nested JOIN pg_type t USING (oid), LATERAL (
      VALUES (typbasetype), (typelem)
      UNION ALL SELECT atttypid FROM pg_attribute WHERE attrelid = typrelid AND attnum > 0
      UNION ALL SELECT rngsubtype FROM pg_range WHERE t.oid IN (rngtypid{multirange})) parts (part)
    WHERE part <> 0)
  SELECT root, true AS is_label, concat(e.oid, ' ', e.xmin) AS fact
  FROM nested JOIN pg_enum e ON enumtypid = nested.oid
  UNION ALL SELECT root, false, concat(attrelid, ' ', attnum, ' ', a.xmin)
  FROM nested JOIN pg_type USING (oid) JOIN pg_attribute a ON attrelid = typrelid AND attnum > 0)";

std::string next_revision(const std::string& revision) {
  return std::to_string(parse_integer<std::uint64_t>(revision).value_or(0) + 1);
}

// What one look at a table leaves for the next, in Fingerprint::memo.
struct Look {
  struct Column {
    std::string written_by;
    std::string traits;
  };

  static Look at(const CapturedTable& table) {
    // ALTER TABLE gives a table that it rewrites a new TOAST table. TRUNCATE, VACUUM FULL and CLUSTER keep
    // it.
    std::string rewrites;
    for (const CatalogLeaf& leaf : table.catalog.leaves)
      rewrites += fmt::format("{} ", leaf.toast != 0 ? leaf.toast : leaf.file);
    Look look{.rewrite = short_hash(rewrites), .key = table.key.oid};
    for (const CatalogColumn& column : table.columns)
      look.columns[column.number] = {column.written_by, column.traits};
    return look;
  }

  static Look parse(const std::string& memo) {
    std::istringstream in(memo);
    Look look;
    in >> look.rewrite >> look.key;
    int number = 0;
    for (Column column; in >> number >> column.written_by >> column.traits;) look.columns[number] = column;
    return look;
  }

  std::string text() const {
    std::string memo = fmt::format("{} {}", rewrite, key);
    for (const auto& [number, column] : columns)
      memo += fmt::format(" {} {} {}", number, column.written_by, column.traits);
    return memo;
  }

  // Whether the column was altered since this look, other than in a trait alone. If its traits are as they
  // were, something was changed and changed back, and rows may have been sent meanwhile.
  bool may_have_new_values(const CatalogColumn& column, bool is_rewritten) const {
    const auto then = columns.find(column.number);
    return then != columns.end() && then->second.written_by != column.written_by &&
           (is_rewritten || then->second.traits == column.traits);
  }

  std::uint32_t rewrite = 0;
  Oid key = 0;
  std::map<int, Column> columns;  // By number.
};

// The part of a type's modifier that shows in its values. A limit on length or on digits does not.
int shown_modifier(const Type& type) {
  if (type.element) return shown_modifier(*type.element);
  if (type.kind == TypeKind::decimal) return type.scale;
  if (type.kind == TypeKind::variable_decimal || type.kind == TypeKind::bits) return -1;
  return type.precision;
}

std::string type_of(const CatalogColumn& column, const Type& type, std::uint32_t attributes) {
  constexpr Oid text = 25;
  constexpr Oid varchar = 1043;
  return fmt::format("{} {} {:x}", column.type == varchar ? text : column.type, shown_modifier(type),
                     attributes);
}

// A label can be added, sent and renamed between two looks. Only the stored definition has its first name
// then. If that holds no labels, it cannot be ruled out.
bool may_have_sent_lost_label(const CapturedTable& table, const TableState& stored) {
  if (stored.definition.empty()) return true;
  const TypeCatalog sent = read_definition(table.catalog.name, stored.definition).types;
  return lacks_labels_of(table.types, sent) || std::ranges::any_of(sent.types, [](const auto& type) {
           return type.second.form == TypeDefinition::Form::enumeration && type.second.labels.empty();
         });
}

}  // namespace

std::string storage_of(const CatalogTable& table) {
  std::string files;
  for (const CatalogLeaf& leaf : table.leaves) files += fmt::format("{} ", leaf.file);
  return fmt::format("{:x}", short_hash(files));
}

Fingerprints::Fingerprints(Connection& connection, const std::map<TableName, CapturedTable>& tables,
                           const Publishing& publishing, TruncateMode truncate)
    : publishing_(publishing), truncate_(truncate) {
  std::set<Oid> types;
  std::map<Oid, Oid> roots;
  for (const auto& [name, table] : tables) {
    for (const CatalogColumn& column : table.columns) {
      if (column.type >= first_user_oid) types.insert(column.type);
    }
    if (!table.catalog.partitioned) continue;
    for (const CatalogLeaf& leaf : table.catalog.leaves) roots[leaf.oid] = table.catalog.oid;
  }
  if (!types.empty()) load_type_contents(connection, types);
  if (!roots.empty()) load_filled_columns(connection, roots);
}

void Fingerprints::load_type_contents(Connection& connection, const std::set<Oid>& types) {
  constexpr int multiranges_version = 140000;
  const std::string oids = sql::oid_array(std::vector(types.begin(), types.end()));
  const char* multirange = connection.server_version() >= multiranges_version ? ", rngmultitypid" : "";
  for (const ResultRow& row : connection.query(
           fmt::format(type_contents_query, fmt::arg("types", oids), fmt::arg("multirange", multirange)))) {
    TypeContent& content = types_[row.oid("root")];
    const std::uint32_t hash = short_hash(row.text("fact"));
    if (row.flag("is_label")) {
      content.labels.push_back(hash);
    } else {
      content.attributes += hash;
    }
  }
  for (auto& [oid, content] : types_) std::ranges::sort(content.labels);
}

// A partitioned table stores no rows, so only its partitions hold a value for old ones. `roots` gives each
// partition's table.
void Fingerprints::load_filled_columns(Connection& connection, const std::map<Oid, Oid>& roots) {
  std::vector<Oid> partitions;
  partitions.reserve(roots.size());
  for (const auto& [partition, root] : roots) partitions.push_back(partition);
  for (const ResultRow& row :
       connection.query(fmt::format("SELECT attrelid, attname FROM pg_attribute WHERE attrelid = ANY ({}) "
                                    "AND attnum > 0 AND atthasmissing",
                                    sql::oid_array(partitions)))) {
    filled_[roots.at(row.oid("attrelid"))].insert(row.text("attname"));
  }
}

// Whether the table's new file may come of changes that the log lacks. Partitions are not judged here, since
// their files are among the table's parts.
bool Fingerprints::may_hide_changes(const CatalogTable& table, bool has_new_file, bool is_rewritten) const {
  const Publication* const carrier = publishing_.carrier_of(table.name);
  if (table.partitioned || truncate_ == TruncateMode::skip || publishing_.by != Publishing::By::owner ||
      carrier == nullptr)
    return false;
  // A table can be unlogged for a while, unless the publication names it.
  const Publication& publication = *carrier;
  return (has_new_file && !publication.has_truncates) ||
         (is_rewritten && !publication.memberships.contains(table.oid));
}

Fingerprint Fingerprints::of(const CapturedTable& table, const TableState* stored) const {
  const CatalogTable& catalog = table.catalog;
  const Look now = Look::at(table);
  Fingerprint fingerprint{
      .last_number = catalog.last_column_number, .storage = storage_of(catalog), .memo = now.text()};
  const bool is_known =
      stored != nullptr && stored->id == std::to_string(catalog.oid) && !stored->fingerprint.memo.empty();
  const Fingerprint& last = is_known ? stored->fingerprint : fingerprint;
  const Look then = is_known ? Look::parse(last.memo) : now;
  // A first TOAST table, as for a new text column, comes with no new file.
  const bool is_rewritten = then.rewrite != now.rewrite && last.storage != fingerprint.storage;

  const bool may_lack_changes = may_hide_changes(catalog, last.storage != fingerprint.storage, is_rewritten);
  // With no TOAST table, a TRUNCATE looks like any other rewrite here, but the log tells them apart.
  if (may_lack_changes && publishing_.carrier_of(catalog.name)->has_truncates)
    fingerprint.storage_xid = catalog.leaves.front().simple_xid;
  // While a key is gone, two rows can share its values, and deleting one of them deletes the key's record.
  const bool is_revised =
      (then.key != now.key && now.key != 0) || (may_lack_changes && fingerprint.storage_xid == 0);
  fingerprint.logged_columns = last.logged_columns;

  const auto filled = filled_.find(catalog.oid);
  std::vector<Fingerprint::Column> columns;
  for (const CatalogColumn& column : table.columns) {
    const auto found = types_.find(column.type);
    const TypeContent content = found == types_.end() ? TypeContent() : found->second;
    const Type& type = table.decoder.schema()->columns[columns.size()].type;
    Fingerprint::Column& printed = columns.emplace_back(Fingerprint::Column{
        .name = column.name,
        .number = column.number,
        .type = type_of(column, type, content.attributes),
        .labels = content.labels,
        .fills_old_rows = column.fills_old_rows || column.generated != '\0' ||
                          (filled != filled_.end() && filled->second.contains(column.name))});
    const auto old = std::ranges::find(last.columns, column.number, &Fingerprint::Column::number);
    if (!is_known || old == last.columns.end()) continue;
    // A rename is the one change that shows by itself, and needs no comparison.
    const bool is_only_renamed = old->name != column.name && !is_rewritten;
    const bool has_lost_label = old->hiding.empty() && printed.labels.size() > old->labels.size() &&
                                may_have_sent_lost_label(table, *stored);
    const bool is_altered = !is_only_renamed && then.may_have_new_values(column, is_rewritten);
    printed.revision = is_altered || has_lost_label ? next_revision(old->revision) : old->revision;
  }
  fingerprint.revision = is_revised ? next_revision(last.revision) : last.revision;
  fingerprint.columns = std::move(columns);
  return fingerprint;
}

}  // namespace tailrace::postgres
