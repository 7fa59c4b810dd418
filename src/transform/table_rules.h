#pragma once

#include <optional>
#include <string>
#include <vector>

#include "config/pattern.h"
#include "config/settings.h"
#include "model/table.h"

namespace tailrace {

// What all the rules that match one table come to. It points into the TableRules that made it.
struct TableRule {
  struct ColumnMask {
    const Mask* mask;
    Pattern columns;
  };

  std::string table;  // Dotted.
  std::optional<std::vector<std::string>> key;
  std::optional<std::string> topic;
  const OutboxSettings* outbox = nullptr;
  std::vector<Pattern> included;  // Empty: all columns.
  std::vector<Pattern> excluded;
  std::vector<ColumnMask> masks;

  bool leaves_out(const std::string& column) const;
  // The last one that matches, or null. A pattern that truncates passes over a column that cannot be cut.
  const ColumnMask* mask_of(const std::string& column, bool can_cut = true) const;
  bool hides(const std::string& column) const { return leaves_out(column) || mask_of(column) != nullptr; }
};

// Any thread may call.
class TableRules {
 public:
  // `settings` must outlive this.
  explicit TableRules(const TableSettings& settings);

  TableRule rule_for(const TableName& table) const;

  // What rules exclude or mask, though none of these tables has it.
  std::vector<std::string> idle_names(const std::vector<TablePtr>& tables) const;

 private:
  struct Compiled {
    std::vector<Pattern> tables;
    TableRule rule;
  };

  std::vector<Compiled> rules_;
};

// Whether a name in the configuration stands for this column. As in Debezium, case does not count.
bool names_column(std::string_view name, std::string_view column);

}  // namespace tailrace
