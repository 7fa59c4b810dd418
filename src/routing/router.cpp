#include "routing/router.h"

#include <fmt/core.h>
#include <algorithm>

#include "base/text.h"
#include "routing/secrecy.h"

namespace tailrace {
namespace {

std::string describe_key(const std::vector<std::string>& names) {
  return names.empty() ? "none" : "(" + join(names, ", ") + ")";
}

[[noreturn]] void throw_key_changed(const TableSchema& table, const TableState& stored) {
  const std::string how =
      stored.key == table.key_names()
          ? "its type, a rule or the format settings now give the same key other bytes"
          : fmt::format("it was {} and is now {}", describe_key(stored.key), describe_key(table.key_names()));
  const std::string cause = fmt::format(
      "the key of {} changed, so new records would not replace the old ones: {}", table.name.dotted(), how);
  const std::string fix = "run `tailrace resync FILE --yes`";
  if (table.key.empty()) throw KeyLost(cause, fix);
  throw Failure(cause, fix);
}

TablePtr bare_table(const TableSchema& table) {
  return std::make_shared<const TableSchema>(TableSchema{.database = table.database, .name = table.name});
}

class NoEncoder final : public TableEncoder {
 public:
  void encode(const Change&, Batch&) override {}
  void encode_removal(const Change&, const PastRecord&, Batch&) override {}
};

class ProjectingEncoder final : public TableEncoder {
 public:
  ProjectingEncoder(Projection projection, std::unique_ptr<TableEncoder> inner)
      : projection_(std::move(projection)), inner_(std::move(inner)) {}

  void encode(const Change& change, Batch& batch) override {
    inner_->encode(projection_.apply(change), batch);
  }
  void encode_removal(const Change& cause, const PastRecord& last, Batch& batch) override {
    inner_->encode_removal(cause, last, batch);
  }

 private:
  Projection projection_;
  std::unique_ptr<TableEncoder> inner_;
};

}  // namespace

Destination Router::destination_of(const TableSchema& table) {
  if (table.kind == TableSchema::Kind::messages) return topics_.destination_of(settings_.topics.messages);
  if (table.kind == TableSchema::Kind::statements)
    return topics_.destination_of(settings_.topics.schema_changes);
  Destination to = topics_.destination_of(table.name, table.key_names());
  const std::scoped_lock lock(mutex_);
  to.table = &*table_names_.insert(table.name.dotted()).first;
  return to;
}

void Router::load(const State& state) {
  hidden_.load(state);
  load_keys(state);
}

bool Router::resume(const State& state, const std::vector<TablePtr>& tables) {
  const bool holds = hidden_.resume(state, tables);
  load_keys(state);
  return holds;
}

Findings Router::withhold(std::vector<TablePtr>& tables) const {
  Findings findings;
  std::erase_if(tables, [&](const TablePtr& table) {
    const std::optional<Failure> fault = hidden_key_fault(*table, hidden_.rule_for(*table));
    if (fault) findings.push_back(Finding::warning(fault->what(), fault->fix()));
    return fault.has_value();
  });
  return findings;
}

bool Router::withholds(const TableSchema& table) const {
  return hidden_key_fault(table, hidden_.rule_for(table)).has_value();
}

void Router::refuse_to_withhold(const TableSchema& table) {
  const TableRule rule = hidden_.rule_for(table);
  const std::optional<Failure> fault = hidden_key_fault(table, rule);
  if (!fault) return;
  const std::scoped_lock lock(mutex_);
  const auto found = expected_.find(table.name);
  if (found == expected_.end()) return;
  if (std::ranges::any_of(rule.followed, &TableRule::Followed::is_held))
    throw Failure(
        fmt::format("the log has changes to {} from when a rule hid its key, and that rule has changed",
                    rule.table),
        "put the old names back in the rule, beside the new ones, until the pipeline has caught up");
  if (!found->second.absent) throw Failure(fault->what(), fault->fix());
}

void Router::load_keys(const State& state) {
  key_forms_.load(state.key_pins().forms);
  if (format::KeyRegistry* registry = format_.key_registry()) registry->load(state.key_pins().registry_ids);
  if (state.checkpoint.position) expect_keys(state.tables());
}

void Router::store_key_pins(State& state) {
  if (auto forms = key_forms_.take_changed()) state.edit_key_pins().forms = std::move(*forms);
  format::KeyRegistry* const registry = format_.key_registry();
  if (auto ids = registry ? registry->take_changed() : std::nullopt)
    state.edit_key_pins().registry_ids = std::move(*ids);
}

Projection Router::projection_of(const TablePtr& table) const {
  return {table, hidden_.rule_for(*table), settings_.tables.mask_key};
}

std::vector<std::string> Router::clear_columns(const TablePtr& table) const {
  const TableRule rule = hidden_.rule_for(*table);
  std::vector<std::string> names;
  for (const Column& column : table->columns) {
    if (!rule.hides(column.name)) names.push_back(column.name);
  }
  return names;
}

std::vector<std::string> Router::treatments(const TablePtr& table) const {
  const TableRule rule = hidden_.rule_for(*table);
  std::vector<std::string> all;
  for (const Column& column : table->columns) {
    const Mask* mask = rule.leaves_out(column.name) ? nullptr : rule.mask_of(column.name);
    all.push_back(rule.hides(column.name) ? describe_hiding(mask) : "");
  }
  return all;
}

void Router::check_readable(const TablePtr& table) const {
  if (std::ranges::all_of(table->columns, &Column::readable)) return;
  const TableRule rule = hidden_.rule_for(*table);
  for (const Column& column : table->columns) {
    if (column.readable || rule.leaves_out(column.name)) continue;
    throw Unreadable(
        fmt::format("source.user may not read column {} of {}", column.name, table->name.dotted()),
        "run `tailrace check FILE`, which prints the missing GRANT");
  }
}

format::KeyForms::Choice Router::key_form_of(const TableSchema& table, const Projection& projection) {
  const std::optional<TableState> expected = expected_of(table.name);
  return key_forms_.choose(format_.context(), *projection.table(), destination_of(table),
                           projection.key_masks(),
                           expected ? std::optional(expected->key_signature) : std::nullopt);
}

std::optional<Secrecy> Router::secrecy_for(const TableSchema& table) const {
  return secrecy_of(hidden_, table, settings_.format.field_names,
                    keying_of(table) == Keying::exact && hidden_.is_scrubbed(table.name));
}

TableState Router::describe(const TablePtr& table) {
  return {.id = table->id,
          .key = table->key_names(),
          .key_signature = key_form_of(*table, projection_of(table)).signature,
          .hides_key = hides_any(table->name, table->key_names())};
}

bool Router::hides_any(const TableName& table, const std::vector<std::string>& columns) const {
  const TableRule rule = hidden_.rule_for(table);
  return std::ranges::any_of(columns, [&](const std::string& column) { return rule.hides(column); });
}

void Router::expect_keys(const TableStates& tables) {
  // So that it is known which topics are shared.
  for (const auto& [name, table] : tables) {
    if (!table.absent || topics_.rule_for(name).topic || !settings_.topics.routes.empty())
      topics_.destination_of(name, table.key);
  }
  const std::scoped_lock lock(mutex_);
  expected_ = tables;
}

std::optional<TableState> Router::expected_of(const TableName& table) {
  const std::scoped_lock lock(mutex_);
  const auto found = expected_.find(table);
  if (found == expected_.end()) return std::nullopt;
  return TableState{.id = found->second.id,
                    .key = found->second.key,
                    .key_signature = found->second.key_signature,
                    .hides_key = found->second.hides_key};
}

void Router::forget_key(const TableName& table) {
  const std::scoped_lock lock(mutex_);
  expected_.erase(table);
}

void Router::check_key(const TablePtr& table) {
  const TableState now = describe(table);
  const std::scoped_lock lock(mutex_);
  const TableState& stored = expected_.try_emplace(table->name, now).first->second;
  if (table->dropped ? stored.key != now.key : stored.key_signature != now.key_signature)
    throw_key_changed(*table, stored);
}

std::unique_ptr<TableEncoder> Router::encoder_for(const TablePtr& table) {
  Destination to = destination_of(*table);
  if (table->kind == TableSchema::Kind::statements)
    return hide_literals(guarded_encoder_for(table, to), hidden_);
  if (table->kind == TableSchema::Kind::messages) return guarded_encoder_for(table, to);
  if (withholds(*table)) return std::make_unique<NoEncoder>();
  check_key(table);
  check_readable(table);
  Projection projection = projection_of(table);
  to.key_columns = key_form_of(*table, projection).columns;
  auto encoder = guarded_encoder_for(projection.table(), to);
  if (projection.changes_nothing()) return encoder;
  return std::make_unique<ProjectingEncoder>(std::move(projection), std::move(encoder));
}

std::unique_ptr<TableEncoder> Router::remover_for(const TableSchema& table) {
  Destination to = destination_of(table);
  to.secrecy = secrecy_for(table);
  return guarded_encoder_for(bare_table(table), to);
}

std::unique_ptr<format::TableInspector> Router::inspector_for(const TablePtr& table, bool gone) {
  Destination to = destination_of(*table);
  to.secrecy = secrecy_for(*table);
  if (gone) return std::make_unique<format::TableInspector>(format_.context(), bare_table(*table), to);
  const Projection projection = projection_of(table);
  to.key_columns = key_form_of(*table, projection).columns;
  return std::make_unique<format::TableInspector>(format_.context(), projection.table(), to);
}

std::unique_ptr<TableEncoder> Router::guarded_encoder_for(const TablePtr& shown, const Destination& to) {
  auto encoder = format_.encoder_for(shown, to);
  return guard_ ? guard_->guard(std::move(encoder), to) : std::move(encoder);
}

}  // namespace tailrace
