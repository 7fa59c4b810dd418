#include "sim/models/database.h"

#include <algorithm>

namespace tailrace::sim {
namespace {

void apply_write(const Write& write, Rows& rows) {
  if (write.operation == Operation::truncate) rows.clear();
  if (write.before) rows.erase(write.before->key);
  if (write.after) rows[write.after->key] = *write.after;
}

std::string describe_write(const Write& write) {
  std::string text = fmt::format(" {}{}", write.table->name.table, write.carried ? "" : "(unpublished)");
  if (write.operation == Operation::truncate) text += " truncate";
  if (write.before && (!write.after || write.after->key != write.before->key))
    text += fmt::format("-{}", write.before->key);
  if (write.after) text += fmt::format("+{}", write.after->key);
  return text + fmt::format("@{}", write.stamp);
}

DefinitionPtr moved_to(Definition definition, const TableName& name, int id) {
  definition.name = name;
  definition.id = id;
  return std::make_shared<const Definition>(std::move(definition));
}

}  // namespace

Database::Database(SimulatedRuntime& runtime, Trace& trace, Style own_style, int host_count)
    : style(own_style), hosts(host_count), runtime_(runtime), trace_(trace) {
  hosts.front().claims_primary = true;
}

int Database::begin() {
  open_[++last_transaction_];
  return last_transaction_;
}

Database::Table* Database::lock_row(int transaction, const TableName& table, std::int64_t key) {
  Table* const found = find(table);
  if (found == nullptr || (found->exclusive_holder != 0 && found->exclusive_holder != transaction))
    return nullptr;
  return found->row_locks.try_emplace(key, transaction).first->second == transaction ? found : nullptr;
}

std::optional<StoredRow> Database::row_seen_by(int transaction, const Table& table, std::int64_t key) const {
  Rows rows;
  if (table.logged.contains(key)) rows[key] = table.logged.at(key);
  for (const Write& write : open_.at(transaction)) {
    if (write.table == table.definition) apply_write(write, rows);
  }
  return rows.contains(key) ? std::optional(rows.at(key)) : std::nullopt;
}

void Database::add_write(int transaction, const Table& table, Operation operation,
                         std::optional<StoredRow> before, std::optional<std::int64_t> key_after) {
  Write write{.operation = operation,
              .table = table.definition,
              .before = before,
              .stamp = ++last_stamp_,
              .carried = style == Style::mysql || table.membership != 0};
  if (key_after) write.after = {*key_after, write.stamp, table.definition->last_column_number};
  open_.at(transaction).push_back(std::move(write));
}

bool Database::put(int transaction, const TableName& table, std::int64_t key) {
  const Table* const found = lock_row(transaction, table, key);
  if (found == nullptr) return false;
  const std::optional<StoredRow> before = row_seen_by(transaction, *found, key);
  add_write(transaction, *found, before ? Operation::update : Operation::insert, before, key);
  return true;
}

bool Database::touch(int transaction, const TableName& table, std::int64_t key) {
  const Table* const found = lock_row(transaction, table, key);
  const auto before = found ? row_seen_by(transaction, *found, key) : std::nullopt;
  if (!before) return false;
  add_write(transaction, *found, Operation::update, before, std::nullopt);
  Write& write = open_.at(transaction).back();
  write.after = {key, before->version, before->last_column_number, write.stamp};
  return true;
}

bool Database::remove(int transaction, const TableName& table, std::int64_t key) {
  const Table* const found = lock_row(transaction, table, key);
  const auto before = found ? row_seen_by(transaction, *found, key) : std::nullopt;
  if (before) add_write(transaction, *found, Operation::remove, before, std::nullopt);
  return before.has_value();
}

bool Database::change_key(int transaction, const TableName& table, std::int64_t from, std::int64_t to) {
  const Table* const found = lock_row(transaction, table, from);
  if (found == nullptr || lock_row(transaction, table, to) == nullptr) return false;
  const std::optional<StoredRow> before = row_seen_by(transaction, *found, from);
  if (!before || row_seen_by(transaction, *found, to)) return false;
  add_write(transaction, *found, Operation::update, before, to);
  return true;
}

bool Database::lock(int transaction, const TableName& table) {
  Table* const found = find(table);
  const auto is_own = [&](const auto& row_lock) { return row_lock.second == transaction; };
  if (found == nullptr || found->readers > 0 || !std::ranges::all_of(found->row_locks, is_own) ||
      (found->exclusive_holder != 0 && found->exclusive_holder != transaction)) {
    return false;
  }
  found->exclusive_holder = transaction;
  return true;
}

bool Database::truncate(int transaction, const TableName& table) {
  if (!lock(transaction, table)) return false;
  add_write(transaction, *find(table), Operation::truncate, std::nullopt, std::nullopt);
  return true;
}

void Database::note_removals(const Write& write, const Table& table) {
  History& history = histories_[write.table->name];
  if (!write.carried) history.disturbed_at = ++last_stamp_;
  if (write.operation == Operation::truncate) {
    for (const auto& [key, row] : table.logged) history.removed_at[key] = write.stamp;
  }
  // An update that the log lacks can move a row out of the way of a scan, which then takes it for removed.
  if (write.before && (!write.after || write.after->key != write.before->key || !write.carried))
    history.removed_at[write.before->key] = write.stamp;
}

void Database::commit(int transaction, Clock::duration invisible_for) {
  const std::size_t index = log_.size();
  std::string text;
  for (const Write& write : open_.at(transaction)) {
    Table& table = tables_.at(write.table->name);
    note_removals(write, table);
    apply_write(write, table.logged);
    text += describe_write(write);
  }
  trace_.note(
      "database: entry {}{}:{}", index,
      invisible_for.count() > 0 ? fmt::format(", invisible for {} ms", invisible_for / Milliseconds(1)) : "",
      text);
  append({.writes = open_.at(transaction), .visible = false});
  const auto show = [this, transaction, index] {
    for (const Write& write : log_[index].writes) apply_write(write, tables_.at(write.table->name).visible);
    log_[index].visible = true;
    end(transaction);
  };
  if (invisible_for.count() > 0) {
    runtime_.after(invisible_for, show);
  } else {
    show();
  }
}

void Database::roll_back(int transaction) {
  end(transaction);
}

void Database::end(int transaction) {
  open_.erase(transaction);
  for (auto& [name, table] : tables_) {
    std::erase_if(table.row_locks, [&](const auto& row_lock) { return row_lock.second == transaction; });
    if (table.exclusive_holder == transaction) table.exclusive_holder = 0;
  }
  runtime_.wake(this);
}

void Database::append(LogEntry entry) {
  entry.time_us = runtime_.wall_time_ns() / 1000;
  entry.readable_at = std::max(runtime_.now(), log_delayed_until_);
  log_.push_back(std::move(entry));
  runtime_.wake(&log_);
}

// In PostgreSQL's style the entry is empty, and only moves the position.
void Database::log_statement(std::vector<Alteration> alterations, std::vector<TableName> stale, Drift drift) {
  catalog_revision_ = ++last_stamp_;
  append(style == Style::mysql ? LogEntry{.alterations = std::move(alterations),
                                          .stale = std::move(stale),
                                          .drift = std::move(drift)}
                               : LogEntry{});
}

Database::Table* Database::find(const TableName& table) {
  const auto found = tables_.find(table);
  return found == tables_.end() ? nullptr : &found->second;
}

Database::Table* Database::find_idle(const TableName& table) {
  Table* const found = find(table);
  return found && found->readers == 0 && found->exclusive_holder == 0 && found->row_locks.empty() ? found
                                                                                                  : nullptr;
}

const Definition* Database::find_by_id(int id) const {
  for (const auto& [name, table] : tables_) {
    if (table.definition->id == id) return table.definition.get();
  }
  return nullptr;
}

Database::Table& Database::enter(Table table) {
  const TableName name = table.definition->name;
  History& history = histories_[name];
  history.disturbed_at = ++last_stamp_;
  // Whatever an earlier table of this name had, and this one lacks, is gone now.
  for (auto& [key, removed_at] : history.removed_at) {
    if (!table.logged.contains(key)) removed_at = last_stamp_;
  }
  return tables_[name] = std::move(table);
}

Database::Table Database::take_out(const TableName& table) {
  Table taken = std::move(tables_.extract(table).mapped());
  History& history = histories_[table];
  history.disturbed_at = history.vanished_at = ++last_stamp_;
  // Its keys count as removed only when another table takes the name, so they are just listed here.
  for (const auto& [key, row] : taken.logged) history.removed_at.try_emplace(key, 0);
  return taken;
}

bool Database::create(const TableName& table, bool keyed) {
  if (tables_.contains(table)) return false;
  trace_.note("database: entry {}: creates {}", log_.size(), table.dotted());
  Definition definition{
      table, ++last_table_id_, {{"id", 1}, {"version", 2}, {"note", 3}, {"secret", 4}}, 4, keyed};
  definition.full_identity = gives_full_identity || style == Style::mysql;
  enter({.definition = std::make_shared<const Definition>(std::move(definition))});
  log_statement({{.table = table, .new_name = table, .created = true}}, {});
  return true;
}

bool Database::copy(const TableName& from, const TableName& to) {
  const Table* const original = find_idle(from);
  if (original == nullptr || tables_.contains(to)) return false;
  trace_.note("database: entry {}: copies {} to {}", log_.size(), from.dotted(), to.dotted());
  enter({.definition = moved_to(*original->definition, to, ++last_table_id_)});
  log_statement({{.table = to, .new_name = to, .created = true, .original = from}}, {});
  const int transaction = begin();
  for (const auto& [key, row] : original->logged) put(transaction, to, key);
  commit(transaction);
  return true;
}

bool Database::drop(const TableName& table) {
  if (find_idle(table) == nullptr) return false;
  trace_.note("database: entry {}: drops {}", log_.size(), table.dotted());
  take_out(table);
  log_statement({}, {table});
  return true;
}

bool Database::rename(const TableName& from, const TableName& to) {
  if (find_idle(from) == nullptr || tables_.contains(to)) return false;
  trace_.note("database: entry {}: renames {} to {}", log_.size(), from.dotted(), to.dotted());
  Table table = take_out(from);
  table.definition = moved_to(*table.definition, to, table.definition->id);
  enter(std::move(table));
  log_statement({{.table = from, .new_name = to}}, {from, to});
  return true;
}

bool Database::redefine(const TableName& table, const std::function<bool(Definition&, Alteration&)>& change) {
  Table* const found = find_idle(table);
  if (found == nullptr) return false;
  Definition definition = *found->definition;
  Alteration alteration{.table = table, .new_name = table};
  if (!change(definition, alteration)) return false;
  std::string names;
  for (const ColumnId& column : definition.columns) names += ' ' + column.name;
  trace_.note("database: entry {}: {} now has{}", log_.size(), table.dotted(), names);
  found->definition = std::make_shared<const Definition>(std::move(definition));
  log_statement({alteration}, {});
  return true;
}

bool Database::add_column(const TableName& table) {
  return redefine(table, [&](Definition& definition, Alteration&) {
    definition.columns.push_back({fmt::format("added{}", ++last_stamp_), ++definition.last_column_number});
    return true;
  });
}

bool Database::drop_added_column(const TableName& table) {
  return redefine(table, [](Definition& definition, Alteration&) {
    if (definition.columns.size() == secret_column + 1) return false;
    definition.columns.erase(definition.columns.begin() + secret_column + 1);
    return true;
  });
}

bool Database::rename_secret_column(const TableName& table) {
  return redefine(table, [&](Definition& definition, Alteration& alteration) {
    std::string& name = definition.columns[secret_column].name;
    const std::string renamed = fmt::format("renamed{}", ++last_stamp_);
    alteration.renamed_columns = {{std::exchange(name, renamed), renamed}};
    return true;
  });
}

bool Database::set_full_identity(const TableName& table, bool full) {
  return style == Style::postgres && redefine(table, [&](Definition& definition, Alteration&) {
           trace_.note("database: {} logs {}", table.dotted(), full ? "whole old rows" : "only old keys");
           histories_[table].disturbed_at = ++last_stamp_;
           definition.full_identity = full;
           return true;
         });
}

bool Database::set_key(const TableName& table, std::optional<std::size_t> column) {
  return redefine(table, [&](Definition& definition, Alteration&) {
    definition.keyed = column.has_value();
    definition.key_column = column.value_or(0);
    return true;
  });
}

void Database::edit_rows(Table& table, const Edits& edits) {
  std::string text;
  for (const auto& [key, stays] : edits) {
    Write write{
        .operation = Operation::update, .table = table.definition, .stamp = ++last_stamp_, .carried = false};
    if (table.logged.contains(key)) write.before = table.logged.at(key);
    if (stays) write.after = {key, write.stamp, table.definition->last_column_number};
    if (!write.before && !write.after) continue;
    note_removals(write, table);
    apply_write(write, table.logged);
    text += describe_write(write);
  }
  table.visible = table.logged;
  trace_.note("database: outside the log:{}", text);
}

bool Database::swap(const TableName& table, const Edits& edits) {
  Table* const found = find_idle(table);
  if (found == nullptr) return false;
  trace_.note("database: entry {}: swaps {}", log_.size(), table.dotted());
  found->definition = moved_to(*found->definition, table, ++last_table_id_);
  found->membership = 0;
  histories_[table].disturbed_at = ++last_stamp_;
  edit_rows(*found, edits);
  const TableName incoming{"elsewhere", fmt::format("new{}", last_stamp_)};
  const TableName outgoing{"elsewhere", fmt::format("old{}", last_stamp_)};
  log_statement({{.table = incoming, .new_name = incoming, .created = true, .original = table},
                 {.table = table, .new_name = outgoing},
                 {.table = incoming, .new_name = table}},
                {table});
  return true;
}

bool Database::exchange_partition(const TableName& table, const Edits& edits) {
  Table* const found = find_idle(table);
  if (found == nullptr) return false;
  trace_.note("database: entry {}: exchanges a partition of {}", log_.size(), table.dotted());
  found->storage = ++last_stamp_;
  edit_rows(*found, edits);
  log_statement({{.table = table, .new_name = table}}, {table});
  return true;
}

bool Database::migrate(const TableName& table, Drift::Extent extent,
                       const std::function<void(Definition&)>& change) {
  Table* const found = find_idle(table);
  if (found == nullptr) return false;
  trace_.note("database: entry {}: migrates {}", log_.size(), table.dotted());
  Definition definition = *found->definition;
  change(definition);
  found->definition = std::make_shared<const Definition>(std::move(definition));
  Edits edits;
  for (const auto& [key, row] : found->logged) {
    if (extent == Drift::Extent::every_row || key % 3 == 0) edits[key] = true;
  }
  edit_rows(*found, edits);
  Drift drift{extent, "it was altered", true};
  log_statement({{.table = table, .new_name = table}}, {table}, std::move(drift));
  return true;
}

bool Database::convert_values(const TableName& table) {
  return migrate(table, Drift::Extent::some_rows, [](Definition& definition) { ++definition.conversions; });
}

bool Database::add_column_with_default(const TableName& table) {
  return migrate(table, Drift::Extent::every_row, [&](Definition& definition) {
    definition.columns.push_back({fmt::format("added{}", ++last_stamp_), ++definition.last_column_number});
    definition.filled_column = definition.last_column_number;
  });
}

bool Database::cascade(const TableName& table, const Edits& edits) {
  if (style != Style::mysql || !edit_silently(table, edits)) return false;
  Drift drift{.reason = "a foreign key has cascaded", .is_schema_change = true};
  append({.stale = {table}, .drift = std::move(drift)});
  return true;
}

bool Database::edit_silently(const TableName& table, const Edits& edits) {
  Table* const found = find_idle(table);
  if (found != nullptr) edit_rows(*found, edits);
  return found != nullptr;
}

std::set<TableName> Database::publish(const std::function<bool(const TableName&)>& wanted) {
  std::set<TableName> added;
  for (auto& [name, table] : tables_) {
    if (style == Style::mysql || wanted(name) == (table.membership != 0)) continue;
    catalog_revision_ = ++last_stamp_;
    table.membership = table.membership == 0 ? last_stamp_ : 0;
    trace_.note("database: {} {}", table.membership != 0 ? "publishes" : "unpublishes", name.dotted());
    if (table.membership != 0) added.insert(name);
  }
  return added;
}

bool Database::has_ended_through(int transaction) const {
  return open_.empty() || open_.begin()->first > transaction;
}

Stamp Database::removed_at(const TableName& table, std::int64_t key) const {
  const auto& removals = histories_.at(table).removed_at;
  return removals.contains(key) ? removals.at(key) : 0;
}

Stamp Database::disturbed_at(const TableName& table) const {
  return histories_.at(table).disturbed_at;
}

Stamp Database::vanished_at(const TableName& table) const {
  return histories_.at(table).vanished_at;
}

}  // namespace tailrace::sim
