#pragma once

#include <string>
#include <vector>

#include "config/table_rules.h"
#include "state/state.h"

namespace tailrace {

// Follows the hidden columns of one table from name to name, and writes what it finds into the table's
// memory.
//
// A column is followed for certain by its number in PostgreSQL's catalog, and by MySQL's logged statements.
// Where two shapes leave its identity in doubt, every column that it may have become is hidden.
class ColumnLineage {
 public:
  // `rules` and `memory` must outlive this.
  ColumnLineage(const TableRules& rules, TableName table, HiddenTable& memory);

  // Hides the columns that have the number of a hidden one. Numbers never change, so this is right at any
  // place in the log.
  void follow_numbers(const std::vector<ColumnId>& catalog);
  void follow_renames(const std::vector<std::pair<std::string, std::string>>& renames);
  // Hides the columns of `shape` that are in doubt, given the remembered shape before it.
  void compare(const TableSchema& shape);
  // Makes `shape` the remembered one.
  void remember(const TableSchema& shape);
  // Hides `column`, which has the values of `origin` in another table, unless the table's rule hides it.
  void inherit(const std::string& column, const FollowedColumn& origin);
  // Follows a column of today's catalog from now on, if the table's rule hides it.
  void note_own(const std::string& column);

  // Whether the rules no longer hide the origin of a followed column.
  bool is_released(const FollowedColumn& followed) const { return !rule_behind(followed); }
  // Remembers the rule's patterns. If the rule is changed during a stop, they still hide a column that comes
  // and goes in the backlog.
  void note_patterns();
  // Keeps hidden, until forget_released(), what the rules no longer hide. False if there is no such column or
  // pattern.
  bool hold_released();
  void forget_released();
  // Whether rows of the backlog may lack a column that the rule sends, since they have it by an older name.
  bool blanks_backlog(const TableSchema& today) const;

  bool hides(const std::string& column) const { return !origins_of(column).empty(); }
  // The table's rule with the followed columns in it. If it has no `where`, it gets those of the table's
  // former names. `shape` may be null.
  TableRule rule(const TableSchema* shape) const;

 private:
  // The rule that hides the origin, or nothing if none does any more.
  std::optional<TableRule> rule_behind(const FollowedColumn& followed) const;
  bool is_own(const FollowedColumn& followed) const;
  bool holds() const;
  bool was_sent(const std::string& column) const;
  bool is_worth_remembering() const {
    return !memory_.followed.empty() || !own_.included.empty() || !own_.where.empty();
  }
  std::vector<FollowedColumn> origins_of(const std::string& column) const;
  void add(const ColumnId& column, const std::vector<FollowedColumn>& origins, bool is_certain);
  std::vector<std::string> suspects(const TableSchema& shape, std::size_t hidden) const;

  const TableRules& rules_;
  const TableName table_;
  const TableRule own_;
  HiddenTable& memory_;
};

// The place of the column with this name, or the number of columns if there is none.
template <typename Columns>
std::size_t place_of(const Columns& columns, const std::string& name) {
  std::size_t place = 0;
  while (place < columns.size() && !names_column(columns[place].name, name)) ++place;
  return place;
}

template <typename Columns>
bool has_column(const Columns& columns, const std::string& name) {
  return place_of(columns, name) < columns.size();
}

}  // namespace tailrace
