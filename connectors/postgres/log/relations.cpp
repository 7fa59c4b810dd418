#include "postgres/log/relations.h"

#include <algorithm>
#include <utility>

#include "base/byte_reader.h"
#include "base/log.h"
#include "base/text.h"

#include "postgres/catalog/types.h"

namespace tailrace::postgres {

Relations::Relations(Connection& catalog, const CaptureFilter& filter, const TableStates& stored)
    : catalog_(catalog), filter_(filter), stored_(stored) {
  for (const auto& [name, table] : stored) {
    keys_.emplace(name, table.key);
    if (table.is_captured()) names_.emplace(parse_integer<Oid>(table.id).value_or(0), name);
  }
}

void Relations::note(pgoutput::Relation relation) {
  dropped_.spare(relation.oid);
  TableName& known = names_.try_emplace(relation.oid, relation.name).first->second;
  if (known != relation.name) {
    // Under either name, changes may have gone to the other's topic, or to none.
    stale_.push_back(std::exchange(known, relation.name));
    stale_.push_back(relation.name);
  }
  just_noted_ = relation.oid;
  entries_[just_noted_] = {.relation = std::move(relation)};
}

std::optional<ToastReader::Gap> Relations::find_gap(const pgoutput::RowChange& row,
                                                    const pgoutput::Parser& cells) {
  if (!row.has_new || std::ranges::count(cells.new_cells(), Value::Kind::unchanged, &Value::kind) == 0)
    return std::nullopt;
  const Entry* entry = find_captured(row.relation);
  return entry ? ToastReader::find_gap(entry->relation, *entry->decoder->schema(), row, cells) : std::nullopt;
}

void Relations::note(const pgoutput::TypeName& type) {
  type_names_[type.oid] = {std::string(type.schema), std::string(type.name)};
}

void Relations::look_for_dropped() {
  if (!dropped_.is_due(kept())) return;
  std::vector<Oid> oids;
  oids.reserve(names_.size());
  for (const auto& [oid, name] : names_) oids.push_back(oid);
  dropped_.look(catalog_, oids);
}

void Relations::forget_dropped(Lsn position) {
  const std::optional<std::set<Oid>> dropped = dropped_.take(position);
  if (!dropped) return;
  for (const Oid oid : *dropped) {
    entries_.erase(oid);
    names_.erase(oid);
  }
  std::set<TableName> names;
  for (const auto& [oid, name] : names_) names.insert(name);
  std::erase_if(keys_,
                [&](const auto& key) { return !names.contains(key.first) && !stored_.contains(key.first); });
  std::set<Oid> types;
  for (const auto& [oid, entry] : entries_) {
    for (const pgoutput::Relation::Column& column : entry.relation.columns) types.insert(column.type);
  }
  std::erase_if(type_names_, [&](const auto& type) { return !types.contains(type.first); });
  dropped_.note_kept(kept());
  log::debug("forgot {} dropped table(s), and remembers {}", dropped->size(), names_.size());
}

Relations::Entry* Relations::find_captured(Oid relation) {
  const auto found = entries_.find(relation);
  if (found == entries_.end()) throw Malformed("a change came before its table's description");
  Entry& entry = found->second;
  if (const std::uint64_t revision = filter_.revision(); entry.filter_revision != revision) {
    entry.captured = filter_.captures(entry.relation.name);
    entry.filter_revision = revision;
    if (!entry.captured) doubt_root_of(relation);
  }
  if (!entry.captured) return nullptr;
  if (!entry.decoder) describe(entry);
  return entry.lacks_identity ? nullptr : &entry;
}

// Until a publication is told otherwise, it logs a partition's changes under the partition's name.
void Relations::doubt_root_of(Oid relation) {
  const Result root = catalog_.query(
      fmt::format("SELECT nspname, relname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace"
                  " WHERE c.oid = pg_partition_root({0}) AND c.oid <> {0}",
                  relation));
  if (root.empty()) return;
  TableName name{root.first().text("nspname"), root.first().text("relname")};
  if (filter_.captures(name)) stale_.push_back(std::move(name));
}

TablePtr Relations::schema_of(Oid relation) {
  just_noted_ = 0;
  const Entry* entry = find_captured(relation);
  return entry ? entry->decoder->schema() : nullptr;
}

bool Relations::decode(const pgoutput::RowChange& row, const pgoutput::Parser& cells, Change& change) {
  using Old = pgoutput::RowChange::Old;
  Entry* const entry = find_captured(row.relation);
  just_noted_ = 0;
  if (entry == nullptr) return false;

  arena_.reset();
  const std::span<Value> before =
      row.old == Old::none ? std::span<Value>() : entry->decoder->decode(cells.old_cells(), arena_);
  if (row.old == Old::key || entry->partial_old_rows) {
    std::ranges::replace_if(before, &Value::is_null, Value::absent());
  }
  change.before = before;
  change.after = row.has_new ? entry->decoder->decode(cells.new_cells(), arena_) : Row();

  // No message tells of a new enum label. The catalog knows its place in the order, unless it was renamed
  // since.
  if (entry->decoder->learn_labels(change.after) || entry->decoder->learn_labels(change.before)) {
    describe(*entry);
    entry->decoder->learn_labels(change.after);
    entry->decoder->learn_labels(change.before);
  }
  if (change.table != entry->decoder->schema()) change.table = entry->decoder->schema();
  return true;
}

void Relations::describe(Entry& entry) {
  const pgoutput::Relation& relation = entry.relation;
  const std::map<Oid, CatalogTable> found = load_tables(catalog_, {&relation.oid, 1});
  const CatalogTable* table = found.empty() ? nullptr : &found.begin()->second;
  entry.partial_old_rows = table != nullptr && table->partitioned &&
                           !std::ranges::all_of(table->leaves, &CatalogLeaf::full_identity);

  // Before a partition's first change the log describes its root and then itself. If it is gone by now, it
  // may have come and gone between two looks at the catalog.
  const bool names_partition =
      table != nullptr && table->partitioned && just_noted_ != 0 && just_noted_ != relation.oid;
  if (names_partition && std::ranges::count(table->leaves, just_noted_, &CatalogLeaf::oid) == 0)
    stale_.push_back(relation.name);

  std::vector<CatalogColumn> columns;
  for (const pgoutput::Relation::Column& logged : relation.columns) {
    CatalogColumn& column = columns.emplace_back(
        CatalogColumn{.name = logged.name, .type = logged.type, .modifier = logged.modifier});
    column.in_old_rows = table != nullptr && table->partitioned ? table->logs_old(logged.name)
                                                                : logged.in_identity || table == nullptr;
    if (const CatalogColumn* today = table ? table->column(logged.name) : nullptr) {
      column.not_null = today->not_null;
      column.default_sql = today->default_sql;
    }
  }
  std::vector<std::string> key = key_of(relation, table);
  // A table with no identity is left out, and read whole if it gains one, even before the next look at the
  // catalog. A root may rest on the identities of its partitions.
  const bool may_be_root = table ? table->partitioned : stored_.contains(relation.name);
  entry.lacks_identity = key.empty() && relation.identity != 'f' && !may_be_root;
  if (entry.lacks_identity) stale_.push_back(relation.name);
  entry.decoder.emplace(TableSchema{.database = catalog_.database(),
                                    .name = relation.name,
                                    .id = std::to_string(relation.oid),
                                    .dropped = table == nullptr,
                                    .numbered = table ? table->column_ids() : std::vector<ColumnId>()},
                        columns, key, types_of(relation));
  keys_[relation.name] = std::move(key);
}

std::vector<std::string> Relations::key_of(const pgoutput::Relation& relation, const CatalogTable* table) {
  const bool full = relation.identity == 'f';
  std::vector<std::string> identity;
  for (const pgoutput::Relation::Column& column : relation.columns) {
    if (column.in_identity || full) identity.push_back(column.name);
  }
  const std::vector<std::string>& so_far = keys_[relation.name];
  const CatalogKey* key_today = table ? table->key(so_far) : nullptr;
  std::vector<std::string> today = key_today ? key_today->columns : std::vector<std::string>();

  // A key must be in every old row. The default identity is the primary key, so there it must be all of it.
  const auto fits = [&](const std::vector<std::string>& key) {
    const auto in_identity = [&](const std::string& name) { return std::ranges::count(identity, name) > 0; };
    return std::ranges::all_of(key, in_identity) && (full || !key.empty()) &&
           (relation.identity != 'd' || key.size() == identity.size());
  };
  if (table && fits(today)) return today;
  if (fits(so_far)) return so_far;
  if (identity.empty()) {
    // A root has no identity of its own, though its partitions have. Any other table has lost its key,
    // perhaps only for a while, and can log nothing but inserts meanwhile.
    const auto in_row = [&](const std::string& name) {
      return std::ranges::count(relation.columns, name, &pgoutput::Relation::Column::name) > 0;
    };
    if (table && table->partitioned && !today.empty() && std::ranges::all_of(today, in_row)) return today;
    if (!so_far.empty() && std::ranges::all_of(so_far, in_row)) return so_far;
    if (std::ranges::all_of(today, in_row)) return today;
  }
  return full ? std::vector<std::string>() : identity;
}

TypeCatalog Relations::types_of(const pgoutput::Relation& relation) {
  std::vector<Oid> oids;
  oids.reserve(relation.columns.size());
  for (const pgoutput::Relation::Column& column : relation.columns) oids.push_back(column.type);
  TypeCatalog types = load_types(catalog_, oids);

  // A domain that was dropped since still has its base type's name in the log.
  for (const Oid oid : oids) {
    if (types.types.contains(oid) || !type_names_.contains(oid)) continue;
    const Oid base = find_type(catalog_, type_names_.at(oid));
    if (base == 0) continue;
    types.types.merge(load_types(catalog_, {&base, 1}).types);
    types.types[oid] = {.form = TypeDefinition::Form::domain, .inner = base};
  }
  return types;
}

}  // namespace tailrace::postgres
