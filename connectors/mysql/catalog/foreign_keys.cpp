#include "mysql/catalog/foreign_keys.h"

#include <algorithm>
#include <utility>
#include "base/text.h"
#include "mysql/protocol/tokenizer.h"

namespace tailrace::mysql {
namespace {

using Action = ForeignKey::Action;

std::set<std::string> take_column_list(Tokenizer& tokens) {
  std::set<std::string> names;
  tokens.accept("(");
  do {
    names.insert(lower_case(tokens.take().value()));
  } while (tokens.accept(","));
  tokens.accept(")");
  return names;
}

Action take_action(Tokenizer& tokens) {
  if (tokens.accept("cascade")) return Action::cascade;
  // The others are RESTRICT, NO ACTION, SET NULL and SET DEFAULT.
  if (tokens.take().is("restrict")) return Action::none;
  return tokens.take().is("action") ? Action::none : Action::set_null;
}

bool updates_referenced(const RowEffect& effect, const ForeignKey& key) {
  if (effect.updates_any || (key.parent_columns.empty() && !effect.updated.empty())) return true;
  return std::ranges::any_of(key.parent_columns,
                             [&](const std::string& name) { return effect.updated.contains(name); });
}

}  // namespace

std::vector<ForeignKey> parse_foreign_keys(std::string_view create_table, const std::string& database) {
  std::vector<ForeignKey> keys;
  for (Tokenizer tokens(QueryEvent{.text = create_table}); !tokens.at_end();) {
    if (!tokens.take().is("foreign") || !tokens.accept("key")) continue;
    ForeignKey key;
    key.columns = take_column_list(tokens);
    tokens.accept("references");
    key.parent.schema = database;
    key.parent.table = tokens.take().value();
    if (tokens.accept(".")) key.parent.schema = std::exchange(key.parent.table, tokens.take().value());
    key.parent_columns = take_column_list(tokens);
    while (tokens.accept("on")) {
      Action& action = tokens.take().is("delete") ? key.on_delete : key.on_update;
      action = take_action(tokens);
    }
    if (key.on_delete != Action::none || key.on_update != Action::none) keys.push_back(std::move(key));
  }
  return keys;
}

void ForeignKeyGraph::set(const TableName& table, ForeignKeys keys) {
  std::vector<ForeignKey>& own = keys_[table];
  for (const ForeignKey& key : own) {
    children_[key.parent].erase(table);
    if (children_[key.parent].empty()) children_.erase(key.parent);
  }
  hidden_.erase(table);
  if (!keys) hidden_.insert(table);
  own = std::move(keys).value_or(std::vector<ForeignKey>());
  for (ForeignKey& key : own) {
    if (folds_case_) key.parent = {lower_case(key.parent.schema), lower_case(key.parent.table)};
    children_[key.parent].insert(table);
  }
}

void ForeignKeyGraph::add_ancestors(const std::function<ForeignKeys(const TableName&)>& load) {
  for (std::vector<TableName> missing;; missing.clear()) {
    for (const auto& [parent, children] : children_) {
      if (!has(parent)) missing.push_back(parent);
    }
    if (missing.empty()) return;
    for (const TableName& parent : missing) set(parent, load(parent));
  }
}

std::set<TableName> ForeignKeyGraph::children_of(const TableName& parent) const {
  const auto found = children_.find(parent);
  return found == children_.end() ? std::set<TableName>() : found->second;
}

bool ForeignKeyGraph::cascades_updates_of(const TableName& parent) const {
  const auto acts = [&](const ForeignKey& key) {
    return key.parent == parent && key.on_update != Action::none;
  };
  return std::ranges::any_of(children_of(parent), [&](const TableName& child) {
    return std::ranges::any_of(keys_.at(child), acts);
  });
}

void ForeignKeyGraph::follow(const TableName& table, const RowEffect& effect,
                             std::set<TableName>& reached) const {
  std::vector<std::pair<TableName, RowEffect>> open{{table, effect}};
  // Keys can form a circle. Each deletes once and updates once at most.
  std::set<std::pair<const ForeignKey*, bool>> fired;
  const auto fire = [&](const TableName& child, const ForeignKey& key, bool deletes) {
    if (!fired.emplace(&key, deletes).second) return;
    reached.insert(child);
    open.emplace_back(child, deletes ? RowEffect{.deletes = true}
                                     : RowEffect{.updates_any = key.columns.empty(), .updated = key.columns});
  };
  while (!open.empty()) {
    const std::pair<TableName, RowEffect> cause = std::move(open.back());
    open.pop_back();
    for (const TableName& child : children_of(cause.first)) {
      for (const ForeignKey& key : keys_.at(child)) {
        if (key.parent != cause.first) continue;
        if (cause.second.deletes && key.on_delete != Action::none)
          fire(child, key, key.on_delete == Action::cascade);
        if (key.on_update != Action::none && updates_referenced(cause.second, key)) fire(child, key, false);
      }
    }
  }
}

}  // namespace tailrace::mysql
