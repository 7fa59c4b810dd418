#pragma once

#include <optional>
#include <vector>

#include "base/error.h"
#include "config/table_rules.h"
#include "model/change.h"
#include "transform/masker.h"
#include "transform/transform.h"

namespace tailrace {

// A column can be hidden though no rule names it, as after a rename. If such a column is in the key, and is
// not hashed, the table can have no records. This says so, or returns nothing.
std::optional<Failure> hidden_key_fault(const TableSchema& table, const TableRule& rule);

// The transform that applies a table's rule: fewer columns, masked values, another key.
class Projection final : public Transform {
 public:
  // Throws Failure if the rule does not fit the table. `hash_key` and the rule's settings must outlive this.
  Projection(const TablePtr& table, const TableRule& rule, const std::string& hash_key);

  const TablePtr& table() const override { return shown_; }
  const Change* apply(const Change& change) override;
  bool changes_nothing() const override { return changes_nothing_; }
  std::string key_masks() const override;

 private:
  struct Cell {
    std::size_t from;
    std::optional<Masker> masker;
  };

  Row apply(Row row);

  TablePtr shown_;
  bool changes_nothing_ = false;
  std::vector<Cell> cells_;
  Arena arena_;
  std::vector<std::size_t> reread_;
  Change change_;
};

}  // namespace tailrace
