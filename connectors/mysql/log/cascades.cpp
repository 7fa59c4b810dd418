#include "mysql/log/cascades.h"

#include <algorithm>
#include "base/error.h"

namespace tailrace::mysql {
namespace {

// The flags of a row event. MySQL 9.6 sets the second when it logs the rows that foreign keys change.
constexpr unsigned foreign_key_checks_off = 0x2;
constexpr unsigned cascades_are_logged = 0x10;
// The flag of one of MySQL's table maps.
constexpr unsigned referenced_by_foreign_key = 0x2;

RowEffect any_effect() {
  return {.deletes = true, .updates_any = true};
}

}  // namespace

void Cascades::begin_with(ForeignKeyGraph graph, FilePlace read_at) {
  graph_ = std::move(graph);
  read_at_ = std::move(read_at);
}

void Cascades::watch(const TableName& table) {
  if (!graph_.has(table)) outdated_.insert(table);
}

void Cascades::retry_if_hidden(const TableName& table) {
  if (graph_.hidden().contains(table)) outdated_.insert(table);
}

void Cascades::begin_group() {
  mapped_.clear();
  reached_.clear();
}

void Cascades::follow(const Statement& statement, const FilePlace& end) {
  using Kind = Statement::Kind;
  if (statement.kind == Kind::write) {
    mapped_.clear();
    if (!outdated_.empty()) refresh();
    for (const TableName& table : statement.tables) graph_.follow(table, any_effect(), reached_);
    return;
  }
  // The catalog shows only today's keys. If it was read after a statement that dropped a key or renamed a
  // parent, the rows before that statement were judged without that key.
  const bool was_ahead = !read_at_.is_before(end);
  for (const TableName& table : statement.tables) {
    if (!graph_.has(table)) continue;
    if (was_ahead && statement.edits.drops_constraint) reached_.insert(table);
    if (was_ahead && (statement.edits.drops_constraint || statement.kind == Kind::discard_rows))
      graph_.follow(table, any_effect(), reached_);
    outdated_.insert(table);
    // A rename of the table or of a column changes its children's keys.
    outdated_.merge(graph_.children_of(table));
    const auto renames_column = [](const Alteration& each) { return !each.renamed_columns.empty(); };
    if (was_ahead && std::ranges::any_of(statement.alterations, renames_column))
      graph_.follow(table, {.updates_any = true}, reached_);
  }
}

void Cascades::refresh() {
  for (const TableName& table : std::exchange(outdated_, {})) {
    ForeignKeys keys = server_->foreign_keys(table);
    // A table that the account cannot see at all is not captured. It matters only as a parent.
    if (keys || graph_.has(table) || !server_->denies(table)) graph_.set(table, std::move(keys));
  }
  graph_.add_ancestors([this](const TableName& table) { return server_->foreign_keys(table); });
  read_at_ = server_->log_end();
  tables_.clear();
}

void Cascades::inspect(const Event& event) {
  if (event.role() == EventRole::table_map) take_map(event);
  if (event.role() != EventRole::rows) return;
  const TableReference reference = parse_table_reference(event.body);
  const auto mapped = std::ranges::find(mapped_, reference.table_id, [](auto& entry) { return entry.first; });
  const bool is_logged =
      (reference.flags & cascades_are_logged) != 0 && server_->codec().flavor == Flavor::mysql;
  if (mapped != mapped_.end() && !is_logged && (reference.flags & foreign_key_checks_off) == 0)
    take_rows(event, *mapped->second);
  if (reference.ends_statement) mapped_.clear();
}

void Cascades::take_map(const Event& event) {
  if (mapped_.empty() && !outdated_.empty()) refresh();
  const std::string_view name_bytes = table_map_name_bytes(event.body);
  auto found = tables_.find(name_bytes);
  if (found == tables_.end()) {
    const TableName name = server_->normal_table(parse_table_map_name(event.body).name);
    found = tables_.try_emplace(std::string(name_bytes)).first;
    found->second.name = name;
    found->second.is_parent = !graph_.children_of(name).empty();
    found->second.cascades_updates = graph_.cascades_updates_of(name);
  }
  Mapped& table = found->second;
  const TableReference reference = parse_table_reference(event.body);
  table.is_referenced = (reference.flags & referenced_by_foreign_key) != 0;
  mapped_.emplace_back(reference.table_id, &table);
  if (!table.is_parent || table.shape == reference.rest) return;
  table.shape = reference.rest;
  // A parent that is not captured may have columns that cannot be read. Each of its updates then counts.
  try {
    const CodecContext codec = server_->codec();
    table.comparer.emplace(parse_table_map(event.body, codec.flavor, event.year_has_sign), codec);
  } catch (const Failure&) {
    table.comparer.reset();
  } catch (const Malformed&) {
    table.comparer.reset();
  }
}

void Cascades::take_rows(const Event& event, const Mapped& table) {
  if (!table.is_parent && graph_.hidden().empty()) return;
  const RowsEvent rows = parse_rows(event, scratch_);
  if (rows.kind == RowsEvent::Kind::write) return;
  const bool deletes = rows.kind == RowsEvent::Kind::remove;
  if (deletes) {
    graph_.follow(table.name, {.deletes = true}, reached_);
  } else if (table.cascades_updates || (table.comparer && !table.comparer->row_end().empty())) {
    // MariaDB logs the delete of a system-versioned row as an update.
    graph_.follow(table.name, effect_of_update(rows, table), reached_);
  }
  follow_hidden(table, deletes);
}

RowEffect Cascades::effect_of_update(const RowsEvent& rows, const Mapped& table) {
  if (!table.comparer || !rows.full_images) return {.updates_any = true};
  RowEffect effect{.updated = table.comparer->changed_columns(rows)};
  effect.deletes = effect.updated.contains(table.comparer->row_end());
  return effect;
}

// A table whose foreign keys are hidden may be the child of any. MariaDB logs a table map for each table that
// a statement can reach, so there it counts only if it has one.
void Cascades::follow_hidden(const Mapped& table, bool deletes) {
  const bool is_mariadb = server_->codec().flavor == Flavor::mariadb;
  for (const TableName& hidden : graph_.hidden()) {
    const auto maps = std::ranges::count(mapped_, hidden, [](auto& entry) { return entry.second->name; });
    const int own_maps = hidden == table.name ? 1 : 0;
    if (is_mariadb ? maps <= own_maps : !table.is_referenced) continue;
    reached_.insert(hidden);
    graph_.follow(hidden, {.deletes = deletes, .updates_any = true}, reached_);
  }
}

}  // namespace tailrace::mysql
