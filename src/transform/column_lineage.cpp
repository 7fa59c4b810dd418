#include "transform/column_lineage.h"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "transform/masker.h"
#include "transform/table_memory.h"

namespace tailrace {
namespace {

int number_of(const std::vector<ColumnId>& columns, const std::string& name) {
  const auto found = std::ranges::find(columns, name, &ColumnId::name);
  return found == columns.end() ? 0 : found->number;
}

bool hide_alike(const Mask* a, const Mask* b) {
  const auto facts = [](const Mask& mask) {
    return std::tie(mask.kind, mask.length, mask.algorithm, mask.salt);
  };
  return a != nullptr && b != nullptr && facts(*a) == facts(*b);
}

// Whether the catalog's column numbers belong to this shape, and not to a later one.
bool is_todays(const TableSchema& shape) {
  return std::ranges::equal(shape.columns, shape.numbered, {}, &Column::name, &ColumnId::name);
}

}  // namespace

ColumnLineage::ColumnLineage(const TableRules& rules, TableName table, HiddenTable& memory)
    : rules_(rules), table_(std::move(table)), own_(rules.rule_for(table_)), memory_(memory) {}

bool ColumnLineage::is_own(const FollowedColumn& followed) const {
  return followed.origin_table == table_ && names_column(followed.origin, followed.column.name);
}

// The origin stays hidden if a rule hides it under any name that its table has had.
std::optional<TableRule> ColumnLineage::rule_behind(const FollowedColumn& followed) const {
  std::vector<TableName> tables{followed.origin_table, table_};
  tables.insert(tables.end(), memory_.former_names.begin(), memory_.former_names.end());
  for (const TableName& table : tables) {
    TableRule rule = table == table_ ? own_ : rules_.rule_for(table);
    if (rule.hides(followed.origin)) return rule;
  }
  return std::nullopt;
}

// Whether the column was meant to be sent, and is hidden now only because include_columns lists its new name
// in place of its old one.
bool ColumnLineage::was_sent(const std::string& column) const {
  const auto hides_it = [&](const Pattern& pattern) { return hides_column(pattern, own_.table, column); };
  const auto follows_it = [&](const FollowedColumn& followed) {
    return names_column(followed.column.name, column);
  };
  return !own_.included.empty() && has_column(memory_.columns, column) &&
         std::ranges::none_of(own_.hidden_patterns(), hides_it) &&
         std::ranges::none_of(memory_.followed, follows_it);
}

void ColumnLineage::note_own(const std::string& column) {
  if (own_.hides(column)) add({column}, {{{column}, table_, column}}, true);
}

std::vector<FollowedColumn> ColumnLineage::origins_of(const std::string& column) const {
  std::vector<FollowedColumn> origins;
  if (own_.hides(column) && !was_sent(column)) origins.push_back({{column}, table_, column});
  if (own_.reveals(column)) return origins;
  for (const TableName& former : memory_.former_names) {
    if (origins.empty() && rules_.rule_for(former).hides(column))
      origins.push_back({{column}, former, column});
  }
  for (const std::string& held : memory_.held_patterns) {
    if (origins.empty() && hides_column(Pattern(held, Pattern::Of::columns), own_.table, column))
      origins.push_back({.column = {column}, .origin_table = table_, .origin = column, .is_held = true});
  }
  for (const FollowedColumn& followed : memory_.followed) {
    if (names_column(followed.column.name, column) &&
        (followed.is_held || (!is_own(followed) && rule_behind(followed))))
      origins.push_back(followed);
  }
  return origins;
}

void ColumnLineage::add(const ColumnId& column, const std::vector<FollowedColumn>& origins, bool is_certain) {
  for (const FollowedColumn& origin : origins) {
    const FollowedColumn added{column, origin.origin_table, origin.origin, is_certain && origin.is_certain,
                               origin.is_held};
    const auto known = std::ranges::find_if(memory_.followed, [&](const FollowedColumn& each) {
      const bool fits_number =
          each.column.number == column.number || each.column.number == 0 || column.number == 0;
      return fits_number && std::tie(each.column.name, each.origin_table, each.origin) ==
                                std::tie(column.name, added.origin_table, added.origin);
    });
    if (known == memory_.followed.end()) {
      memory_.followed.push_back(added);
    } else if (column.number != 0) {
      known->column.number = column.number;
    }
  }
}

void ColumnLineage::follow_numbers(const std::vector<ColumnId>& catalog) {
  for (const ColumnId& column : memory_.columns) add(column, origins_of(column.name), true);
  const std::vector<FollowedColumn> before = memory_.followed;
  for (const ColumnId& column : catalog) {
    for (const FollowedColumn& followed : before) {
      const bool is_revealed = !is_own(followed) && own_.reveals(followed.column.name);
      if (column.number != 0 && followed.column.number == column.number && !is_revealed)
        add(column, {followed}, true);
    }
    add(column, origins_of(column.name), true);
  }
}

void ColumnLineage::follow_renames(const std::vector<std::pair<std::string, std::string>>& renames) {
  std::vector<std::vector<FollowedColumn>> origins;
  origins.reserve(renames.size());
  for (const auto& [from, to] : renames) origins.push_back(origins_of(from));
  for (std::size_t i = 0; i < renames.size(); ++i) add({renames[i].second}, origins[i], true);
}

// The columns of `shape` that the remembered column at `hidden` may have become.
std::vector<std::string> ColumnLineage::suspects(const TableSchema& shape, std::size_t hidden) const {
  const std::vector<ColumnId>& before = memory_.columns;
  const std::string& name = before[hidden].name;
  const std::size_t place = place_of(shape.columns, name);
  const bool has_left = place == shape.columns.size();
  const auto is_renumbered = [&](const ColumnId& column) {
    return column.number != 0 && number_of(shape.numbered, column.name) != column.number;
  };
  const bool is_replaced = !shape.dropped && is_renumbered(before[hidden]);
  // If the catalog's numbers belong to this shape, the columns that were there before are identified for
  // certain.
  const bool is_exact = before[hidden].number != 0 && is_todays(shape);
  const bool minds_order = !has_left && !is_exact && !memory_.order_explained;

  std::vector<std::string> found;
  for (std::size_t i = 0; i < shape.columns.size(); ++i) {
    const std::string& column = shape.columns[i].name;
    const std::size_t old_place = place_of(before, column);
    bool is_suspect = false;
    if (old_place == before.size()) {
      const bool is_asked_for = std::ranges::count(own_.included, column, &Pattern::text) > 0;
      is_suspect = !is_asked_for &&
                   (has_left || (is_replaced && is_exact) || (minds_order && i < place && place > hidden));
    } else if (std::ranges::count(shape.key, i) == 0) {
      // A column that was dropped may have left its name to another.
      const bool may_be_other =
          is_renumbered(before[old_place]) && (!is_exact || has_column(shape.numbered, column));
      is_suspect =
          ((has_left || is_replaced) && may_be_other) || (minds_order && (i < place) != (old_place < hidden));
    }
    if (is_suspect && i != place) found.push_back(column);
  }
  return found;
}

void ColumnLineage::compare(const TableSchema& shape) {
  follow_numbers(shape.numbered);
  for (const Column& column : shape.columns) add({column.name}, origins_of(column.name), true);
  if (shape.lacks_columns) {
    for (const Pattern& pattern : own_.excluded) {
      const auto is_meant = [&](const Column& column) { return nearly_names(pattern, column.name); };
      if (pattern.is_literal() && std::ranges::none_of(shape.columns, is_meant))
        add({pattern.text()}, origins_of(pattern.text()), true);
    }
    return;
  }
  std::vector<std::pair<std::string, std::vector<FollowedColumn>>> doubted;
  for (std::size_t i = 0; i < memory_.columns.size(); ++i) {
    const std::vector<FollowedColumn> origins = origins_of(memory_.columns[i].name);
    if (origins.empty()) continue;
    for (const std::string& column : suspects(shape, i)) {
      if (!hides(column) && !own_.reveals(column)) doubted.emplace_back(column, origins);
    }
  }
  for (const auto& [column, origins] : doubted) add({column}, origins, false);
}

void ColumnLineage::remember(const TableSchema& shape) {
  if (!is_worth_remembering() || (shape.lacks_columns && !memory_.columns.empty())) return;
  const bool is_exact = is_todays(shape);
  std::vector<ColumnId> columns;
  for (const Column& column : shape.columns) {
    const int known = is_exact ? 0 : number_of(memory_.columns, column.name);
    columns.push_back({column.name, known != 0 ? known : number_of(shape.numbered, column.name)});
    if (memory_.columns.empty()) memory_.lasting.push_back(column.name);
  }
  std::erase_if(memory_.lasting, [&](const std::string& name) { return !has_column(columns, name); });
  memory_.columns = std::move(columns);
  memory_.order_explained = shape.lacks_columns;
}

void ColumnLineage::inherit(const std::string& column, const FollowedColumn& origin) {
  if (!own_.hides(column)) add({column}, {origin}, true);
}

void ColumnLineage::note_patterns() {
  for (const Pattern& pattern : own_.hidden_patterns()) add_once(memory_.patterns, pattern.text());
}

bool ColumnLineage::hold_released() {
  const std::vector<Pattern> own = own_.hidden_patterns();
  for (const std::string& pattern : memory_.patterns) {
    if (std::ranges::count(own, pattern, &Pattern::text) == 0) memory_.held_patterns.push_back(pattern);
  }
  for (FollowedColumn& followed : memory_.followed) followed.is_held = is_released(followed);
  return holds();
}

bool ColumnLineage::holds() const {
  return !memory_.held_patterns.empty() || std::ranges::any_of(memory_.followed, &FollowedColumn::is_held);
}

bool ColumnLineage::blanks_backlog(const TableSchema& today) const {
  const auto has_moved_on = [&](const ColumnId& column) {
    return own_.leaves_out(column.name) && was_sent(column.name) && !has_column(today.columns, column.name);
  };
  const auto is_held_in_vain = [&](const Column& column) {
    return !own_.leaves_out(column.name) &&
           std::ranges::any_of(origins_of(column.name), &FollowedColumn::is_held);
  };
  return std::ranges::any_of(memory_.columns, has_moved_on) ||
         (holds() && (!own_.masks.empty() || std::ranges::any_of(today.columns, is_held_in_vain)));
}

void ColumnLineage::forget_released() {
  memory_.patterns.clear();
  memory_.held_patterns.clear();
  note_patterns();
  std::erase_if(memory_.followed, [&](const FollowedColumn& followed) { return is_released(followed); });
  for (FollowedColumn& followed : memory_.followed) followed.is_held = false;
  if (!is_worth_remembering()) {
    memory_.columns.clear();
    memory_.lasting.clear();
  }
}

TableRule ColumnLineage::rule(const TableSchema* shape) const {
  TableRule rule = own_;
  for (const TableName& former : memory_.former_names) {
    if (!own_.where.empty()) break;
    for (const RowCondition* where : rules_.rule_for(former).where) add_once(rule.where, where);
  }
  for (const FollowedColumn& followed : memory_.followed) {
    const std::string& column = followed.column.name;
    const bool has_own_rule = own_.hides(column);
    if (own_.reveals(column) || own_.leaves_out(column) ||
        (has_own_rule && names_column(followed.origin, column)))
      continue;
    const std::optional<TableRule> behind = rule_behind(followed);
    if (!behind && followed.is_held && !rule.hides(column))
      rule.followed.push_back({column, nullptr, "a rule hid it when the row was written", true});
    if (!behind) continue;

    const bool can_cut = shape == nullptr || !has_column(shape->columns, column) ||
                         Masker::can_cut(shape->columns[place_of(shape->columns, column)].type);
    const Mask* mask = behind->mask_of(followed.origin, can_cut);
    if (mask == nullptr && !behind->leaves_out(followed.origin)) continue;
    // A column that may be one of several is masked only if all of those have the same mask. Otherwise it is
    // left out.
    const bool may_mask = followed.is_certain && !behind->leaves_out(followed.origin) &&
                          (can_cut || mask->kind != Mask::Kind::truncate) &&
                          (!rule.hides(column) || hide_alike(mask, rule.mask_of(column)));
    std::erase_if(rule.followed, [&](const auto& each) { return names_column(each.column, column); });
    rule.followed.push_back(
        {column, may_mask ? mask : nullptr,
         fmt::format("it {} {}.{}, which a rule hides", followed.is_certain ? "is" : "may be",
                     followed.origin_table.dotted(), followed.origin)});
  }
  return rule;
}

}  // namespace tailrace
