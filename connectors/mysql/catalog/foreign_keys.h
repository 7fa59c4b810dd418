#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>
#include "model/table.h"

namespace tailrace::mysql {

// A foreign key that changes the rows of its own table, the child, when its parent's change.
struct ForeignKey {
  enum class Action : std::uint8_t { none, cascade, set_null };

  TableName parent;
  // Both are in lower case. They are empty if the catalog does not show them, which stands for any columns.
  std::set<std::string> columns;
  std::set<std::string> parent_columns;
  Action on_delete = Action::none;
  Action on_update = Action::none;

  bool operator==(const ForeignKey&) const = default;
};

// One table's foreign keys that have an action. Nothing if the catalog hides them from this account.
using ForeignKeys = std::optional<std::vector<ForeignKey>>;

// Finds them in what SHOW CREATE TABLE prints for a table of this database.
std::vector<ForeignKey> parse_foreign_keys(std::string_view create_table, const std::string& database);

// What has happened to some rows of a table.
struct RowEffect {
  bool deletes = false;
  bool updates_any = false;       // Any column may have changed,
  std::set<std::string> updated;  // or else these, which are in lower case.
};

// The foreign keys of some tables, and of all their ancestors.
class ForeignKeyGraph {
 public:
  // With `folds_case`, the names of parents are put in lower case.
  explicit ForeignKeyGraph(bool folds_case = false) : folds_case_(folds_case) {}

  // Adds a table, or replaces its keys.
  void set(const TableName& table, ForeignKeys keys);
  // Adds the parents that are missing, and theirs.
  void add_ancestors(const std::function<ForeignKeys(const TableName&)>& load);

  bool has(const TableName& table) const { return keys_.contains(table); }
  // Whether no change can cascade.
  bool is_idle() const { return children_.empty() && hidden_.empty(); }
  // The tables whose foreign keys are not known.
  const std::set<TableName>& hidden() const { return hidden_; }
  std::set<TableName> children_of(const TableName& parent) const;
  bool cascades_updates_of(const TableName& parent) const;

  // Adds to `reached` each table whose rows can change as a result of `effect` on `table`.
  void follow(const TableName& table, const RowEffect& effect, std::set<TableName>& reached) const;

 private:
  bool folds_case_;
  std::map<TableName, std::vector<ForeignKey>> keys_;
  std::map<TableName, std::set<TableName>> children_;  // By parent.
  std::set<TableName> hidden_;
};

}  // namespace tailrace::mysql
