#include "postgres/log/relations.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/byte_reader.h"
#include "base/log.h"
#include "base/text.h"
#include "config/rule_conditions.h"
#include "postgres/client/sql.h"

namespace tailrace::postgres {
namespace {

bool leaves_value_out(const pgoutput::RowChange& row, const pgoutput::Parser& cells) {
  return row.has_new && std::ranges::count(cells.new_cells(), Value::Kind::unchanged, &Value::kind) > 0;
}

}  // namespace

Relations::Relations(LogServer& server, const CaptureFilter& filter, const TableStates& stored,
                     KnownDefinitions& definitions)
    : server_(server), lookups_(server), filter_(filter), stored_(stored), definitions_(definitions) {
  for (const auto& [name, table] : stored) {
    const Oid oid = parse_integer<Oid>(table.id).value_or(0);
    keys_.emplace(name, LastKey{oid, table.key});
    if (table.is_captured()) names_.emplace(oid, name);
  }
}

void Relations::use_rules(const ColumnRules& rules, std::string role) {
  rules_ = &rules;
  role_ = std::move(role);
}

void Relations::note(pgoutput::Relation relation) {
  dropped_.spare(relation.oid);
  TableName& known = names_.try_emplace(relation.oid, relation.name).first->second;
  if (known != relation.name) {
    // The table was renamed. The topic of the old name keeps rows that are gone, and that of the new name
    // lacks the rows from before.
    note_stale(std::exchange(known, relation.name), "the table of its name was renamed");
    note_stale(relation.name, "another table has taken its name");
  }
  just_noted_ = relation.oid;
  if (has(relation)) {
    entries_.at(just_noted_).decoder.reset();
  } else {
    entries_[just_noted_] = {.relation = std::move(relation)};
  }
}

bool Relations::has(const pgoutput::Relation& relation) const {
  const auto found = entries_.find(relation.oid);
  return found != entries_.end() && found->second.relation == relation;
}

bool Relations::needs_lookup(const pgoutput::RowChange& row, const pgoutput::Parser& cells) const {
  const auto found = entries_.find(row.relation);
  if (found == entries_.end()) return false;
  const Entry& entry = found->second;
  // A table is described for its first row, and again for its first gap.
  if (entry.decoder && (entry.was_read_back || !leaves_value_out(row, cells) ||
                        !ToastReader::find_gap(entry.relation, *entry.decoder->schema(), row, cells)))
    return false;
  return !lookups_.has(row.relation) &&
         (entry.filter_revision == filter_.revision() ? entry.captured : captures(entry.relation.name));
}

void Relations::note_stale(TableName table, std::string reason) {
  stale_.push_back({std::move(table), {.reason = std::move(reason)}});
}

void Relations::note_fleeting(const TableName& table) {
  note_stale(table, "its records hold a column or a label that has changed since");
  stale_.back().drift.is_schema_change = true;
}

std::optional<ToastReader::Gap> Relations::find_gap(const pgoutput::RowChange& row,
                                                    const pgoutput::Parser& cells) {
  if (!leaves_value_out(row, cells)) return std::nullopt;
  Entry* const entry = find_captured(row.relation);
  if (entry == nullptr) return std::nullopt;
  auto gap = ToastReader::find_gap(entry->relation, *entry->decoder->schema(), row, cells);
  if (gap) gap->tested = entry->tested;
  // The definition has to say so, since a failover can lose the commit that such a value came from.
  if (gap && !std::exchange(entry->was_read_back, true)) describe(*entry);
  return gap;
}

void Relations::note_unread(Oid relation, const ToastReader::Unread& unread) {
  Entry& entry = entries_.at(relation);
  const TableSchema& table = *entry.decoder->schema();
  if (!unread.denied.empty() && !entry.rule) entry.rule = rules_ ? rules_->rule_for(table) : TableRule();
  std::vector<std::string> denied;
  for (const std::size_t index : unread.denied) {
    if (!entry.rule->leaves_out(table.columns[index].name)) denied.push_back(table.columns[index].name);
  }
  if (denied.empty() && !unread.has_others) return;
  std::string reason = "a large value that the log left out could not be read back";
  if (!denied.empty()) {
    reason += fmt::format(", for lack of GRANT SELECT ({}) ON {} TO {}", sql::names(denied),
                          sql::name(table.name), sql::name(role_));
  }
  note_stale(table.name, std::move(reason));
}

void Relations::note(const pgoutput::TypeName& type) {
  type_names_[type.oid] = {std::string(type.schema), std::string(type.name)};
}

void Relations::look_for_dropped() {
  if (!dropped_.is_due(kept())) return;
  std::vector<Oid> oids;
  oids.reserve(names_.size());
  for (const auto& [oid, name] : names_) oids.push_back(oid);
  dropped_.look(server_, oids);
}

void Relations::forget_dropped(Lsn position) {
  const std::optional<std::set<Oid>> dropped = dropped_.take(position);
  if (!dropped) return;
  for (const Oid oid : *dropped) {
    entries_.erase(oid);
    names_.erase(oid);
    definitions_.forget(oid);
    shared_keys_.erase(oid);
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
    if (entry.lacks_identity && filter_.takes_inserts_of(entry.relation.name)) entry.decoder.reset();
    if (!entry.captured) mark_root_stale(relation);
  }
  const Oid described_last = std::exchange(just_noted_, 0);
  if (!entry.captured) return nullptr;
  // Transaction ids wrap around, so they are compared by the sign of their difference.
  const std::optional<std::uint32_t>& until = entry.past.until_xid;
  if (!entry.decoder || (until && static_cast<std::int32_t>(xid_ - *until) >= 0))
    describe(entry, described_last);
  return entry.lacks_identity ? nullptr : &entry;
}

// A publication without publish_via_partition_root logs a partition's changes under the partition's name. The
// topic of a captured root then misses them.
void Relations::mark_root_stale(Oid relation) {
  std::optional<TableName> root = server_.partition_root(relation);
  if (root && filter_.captures(*root))
    note_stale(std::move(*root), "the log has a change of it under a partition's name");
}

TablePtr Relations::schema_of(Oid relation) {
  just_noted_ = 0;
  const Entry* entry = find_captured(relation);
  return entry ? entry->decoder->schema() : nullptr;
}

bool Relations::decode(const pgoutput::RowChange& row, const pgoutput::Parser& cells, Change& change) {
  using Old = pgoutput::RowChange::Old;
  Entry* const entry = find_captured(row.relation);
  if (entry == nullptr) return false;

  arena_.reset();
  const std::span<Value> before =
      row.old == Old::none ? std::span<Value>() : entry->decoder->decode(cells.old_cells(), arena_);
  if (row.old == Old::key || entry->partial_old_rows) {
    std::ranges::replace_if(before, &Value::is_null, Value::absent());
  }
  change.before = before;
  const std::span<Value> after =
      row.has_new ? entry->decoder->decode(cells.new_cells(), arena_) : std::span<Value>();
  change.after = after;
  change.operation = row.has_new ? Operation::insert : Operation::remove;
  if (row.is_update) change.operation = Operation::update;

  if (entry->key_made_by != 0 && leaves_shared_key(*entry, row, cells)) [[unlikely]] {
    note_stale(entry->relation.name, "it was written while it had no key");
    if (!row.has_new) return false;
    for (std::size_t i = 0; i < after.size(); ++i) {
      if (after[i].kind() == Value::Kind::unchanged) after[i] = before[i];
    }
    change.operation = Operation::insert;
    change.before = {};
  }

  // An outbox that no look at the catalog has seen before the migration has only this to show for it.
  if (entry->is_rewritten_outbox) note_fleeting(entry->relation.name);

  // The log does not announce a new enum label, so a row that has one leads to a new description. If the
  // catalog lacks the label too, because it was renamed since, the second call adds it at the end.
  if (entry->decoder->learn_labels(change.after) || entry->decoder->learn_labels(change.before)) {
    if (!entry->past.has_old_types) describe(*entry);
    if (entry->decoder->learn_labels(change.after) || entry->past.has_old_types)
      note_fleeting(entry->relation.name);
    entry->decoder->learn_labels(change.before);
  }
  if (change.table != entry->decoder->schema()) change.table = entry->decoder->schema();
  return true;
}

// Whether the change takes a row from a key that another row keeps.
bool Relations::leaves_shared_key(const Entry& entry, const pgoutput::RowChange& row,
                                  const pgoutput::Parser& cells) {
  using Old = pgoutput::RowChange::Old;
  if (static_cast<std::int32_t>(xid_ - entry.key_made_by) > 0 || (row.is_update && row.old == Old::none))
    return false;
  const TableSchema& table = *entry.decoder->schema();
  KeyCursor old_key;
  KeyCursor new_key;
  for (const std::size_t i : table.key) {
    if (row.old != Old::none) old_key.emplace_back(cells.old_cells()[i].text());
    if (!row.has_new) continue;
    const Value& cell = cells.new_cells()[i];
    new_key.emplace_back(cell.kind() == Value::Kind::unchanged && !old_key.empty() ? old_key.back()
                                                                                   : cell.text());
  }
  if (old_key == new_key) return false;
  SharedKeys& keys = shared_keys_.at(row.relation);
  if (row.has_new) keys.note_new(new_key);
  // The log has only the key of an old row if that key was unique.
  const auto is_text = [&](std::size_t i) { return cells.old_cells()[i].kind() == Value::Kind::text; };
  return row.old != Old::none && row.old != Old::key && std::ranges::all_of(table.key, is_text) &&
         keys.outlives(old_key, entry.relation, table.key_names(), server_);
}

void Relations::look_at_key_age(Entry& entry, const CatalogTable* table, StoredDefinition& definition) {
  const CatalogKey* key = table ? table->key(definition.key) : nullptr;
  definition.has_newer_key = key != nullptr && key->columns == definition.key && key->made_by != 0 &&
                             static_cast<std::int32_t>(xid_ - key->made_by) <= 0;
  entry.key_made_by = definition.has_newer_key ? key->made_by : 0;
  if (definition.has_newer_key) {
    shared_keys_.try_emplace(entry.relation.oid, entry.past.had_newer_key);
  } else {
    shared_keys_.erase(entry.relation.oid);
  }
}

// Whether a migration in this transaction or a later one may have rewritten the key. If that is hidden or
// missing, any column counts.
bool Relations::is_rewritten_later(const StoredDefinition& definition, const CatalogTable& table,
                                   const TableRule& rule) const {
  const std::vector<std::string>& key = definition.key;
  const auto is_hidden = [&](const std::string& name) {
    return rule.leaves_out(name) || rule.mask_of(name) != nullptr;
  };
  const bool counts_all = key.empty() || std::ranges::any_of(key, is_hidden);
  const auto is_altered_later = [&](const CatalogColumn& logged) {
    const CatalogColumn* const today = table.column(logged.name);
    return today != nullptr && today->altered_by != 0 &&
           static_cast<std::int32_t>(xid_ - today->altered_by) <= 0 &&
           (counts_all || std::ranges::count(key, logged.name) > 0);
  };
  // A table's first file has the table's own number.
  const auto has_new_file = [](const CatalogLeaf& leaf) { return leaf.file != leaf.oid; };
  return std::ranges::any_of(table.leaves, has_new_file) &&
         std::ranges::any_of(definition.columns, is_altered_later);
}

void Relations::describe(Entry& entry, Oid described_last) {
  const pgoutput::Relation& relation = entry.relation;
  std::optional<CatalogTable> found = lookups_.table(relation.oid);
  if (found && found->partitioned) describe_partitions(entry, *found, described_last);
  const CatalogTable* table = found ? &*found : nullptr;
  entry.partial_old_rows = table != nullptr && table->partitioned &&
                           !std::ranges::all_of(table->leaves, &CatalogLeaf::full_identity);

  const bool inserts_only = filter_.takes_inserts_of(relation.name);
  StoredDefinition definition{.types = types_of(relation), .was_read_back = entry.was_read_back};
  for (const pgoutput::Relation::Column& logged : relation.columns) {
    CatalogColumn& column = definition.columns.emplace_back(
        CatalogColumn{.name = logged.name, .type = logged.type, .modifier = logged.modifier});
    column.in_old_rows = table != nullptr && table->partitioned ? table->logs_old(logged.name)
                                                                : logged.in_identity || table == nullptr;
    column.in_old_rows = column.in_old_rows || inserts_only;
    if (const CatalogColumn* today = table ? table->column(logged.name) : nullptr) {
      column.not_null = today->not_null;
      column.default_sql = today->default_sql;
    }
  }
  std::vector<std::string>& key = definition.key = key_of(relation, table, {});
  entry.past = definitions_.restore(definition, relation.oid, table, xid_, server_);
  entry.was_read_back = definition.was_read_back;
  if (entry.past.is_fleeting) note_fleeting(relation.name);
  key = key_of(relation, table, entry.past.key);
  look_at_key_age(entry, table, definition);
  entry.rule.reset();
  add_dropped_domains(relation, definition.types);

  // The changes of a table with no replica identity are left out. It is marked stale, so that it is read
  // whole once it has one. A partitioned table needs none of its own, since its partitions have theirs.
  const bool may_be_root = table ? table->partitioned : stored_.contains(relation.name);
  entry.lacks_identity = key.empty() && relation.identity != 'f' && !may_be_root && !inserts_only;
  if (entry.lacks_identity) note_stale(relation.name, "it was written while it had no replica identity");
  entry.decoder.emplace(TableSchema{.database = server_.database(),
                                    .name = relation.name,
                                    .id = std::to_string(relation.oid),
                                    .dropped = table == nullptr,
                                    .definition = definitions_.keep(relation.oid, definition),
                                    .numbered = table ? table->column_ids() : std::vector<ColumnId>(),
                                    .key_is_secondary = table != nullptr && table->is_secondary_key(key)},
                        definition.columns, key, definition.types);
  const TableRule rule = filter_.rule_for(relation.name);
  entry.is_rewritten_outbox =
      rule.outbox != nullptr && table != nullptr && is_rewritten_later(definition, *table, rule);
  entry.tested.clear();
  for (std::size_t i = 0; i < relation.columns.size(); ++i) {
    const std::string& name = relation.columns[i].name;
    if (tests_column(rule, name) && std::ranges::count(key, name) == 0) entry.tested.push_back(i);
  }
  keys_[relation.name] = {relation.oid, std::move(key)};
}

// Gives `table` one partition for each replica identity. Before a partition's first change, the log describes
// its root and then the partition.
void Relations::describe_partitions(Entry& entry, CatalogTable& table, Oid described_last) {
  const auto noted = described_last == table.oid ? entries_.end() : entries_.find(described_last);
  const pgoutput::Relation* partition = noted == entries_.end() ? nullptr : &noted->second.relation;
  // If the root no longer has that partition, the catalog watch may never have seen it.
  if (partition != nullptr && server_.partition_root(partition->oid) != table.name) {
    note_stale(entry.relation.name, "the log has rows of a partition that is gone");
    partition = nullptr;
  }
  table.leaves = entry.partitions.of(table.oid, partition, server_);
}

// Chooses the first of these that the log's replica identity allows: `past_key`, the catalog's key, and the
// key used so far.
std::vector<std::string> Relations::key_of(const pgoutput::Relation& relation, const CatalogTable* table,
                                           const std::vector<std::string>& past_key) {
  const bool full = relation.identity == 'f';
  std::vector<std::string> identity;
  for (const pgoutput::Relation::Column& column : relation.columns) {
    if (column.in_identity || full) identity.push_back(column.name);
  }
  const LastKey& last = keys_[relation.name];
  // An earlier table of this name passes on only the order of its key's columns.
  const bool is_passed_on =
      last.table == relation.oid || (!full && std::ranges::is_permutation(last.columns, identity));
  std::vector<std::string> so_far = is_passed_on ? last.columns : std::vector<std::string>();
  const CatalogKey* key_today = table ? table->key(last.columns) : nullptr;
  std::vector<std::string> today = key_today ? key_today->columns : std::vector<std::string>();

  // Every old row must carry the key. The default identity is the primary key, so the two must be equal.
  const auto fits = [&](const std::vector<std::string>& key) {
    const auto in_identity = [&](const std::string& name) { return std::ranges::count(identity, name) > 0; };
    return std::ranges::all_of(key, in_identity) && (full || !key.empty()) &&
           (relation.identity != 'd' || key.size() == identity.size());
  };
  if (!past_key.empty() && fits(past_key)) return past_key;
  if (table && fits(today)) return today;
  if (fits(so_far)) return so_far;
  if (identity.empty()) {
    // Either this is a partitioned table, whose partitions have the identities; or the table has lost its
    // key, perhaps only for a while, and can log nothing but inserts. Any key that is in the row will do.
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
  std::vector<Oid> oids = definitions_.inner_types(relation.oid);
  for (const pgoutput::Relation::Column& column : relation.columns) oids.push_back(column.type);
  return lookups_.types(oids);
}

// For a domain that was created and dropped within the backlog, the log still names the type under it.
void Relations::add_dropped_domains(const pgoutput::Relation& relation, TypeCatalog& types) {
  for (const pgoutput::Relation::Column& column : relation.columns) {
    if (types.types.contains(column.type) || !type_names_.contains(column.type)) continue;
    const Oid base = server_.type_named(type_names_.at(column.type));
    if (base == 0) continue;
    types.types.merge(server_.types({&base, 1}).types);
    types.types[column.type] = {.form = TypeDefinition::Form::domain, .inner = base};
  }
}

}  // namespace tailrace::postgres
