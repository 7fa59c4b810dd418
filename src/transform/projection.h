#pragma once

#include <optional>
#include <vector>

#include "base/error.h"
#include "config/table_rules.h"
#include "model/change.h"
#include "transform/masker.h"

namespace tailrace {

// Why the table can have no records, if its key has a column that is hidden, not hashed, and named by no
// rule.
std::optional<Failure> hidden_key_fault(const TableSchema& table, const TableRule& rule);

// One shape of a table as its rule has events show it: fewer columns, masked values, another key. Nothing
// after this sees a hidden value. One thread at a time may call.
class Projection {
 public:
  // Throws Failure if the rule does not fit the table. `hash_key` and the rule's settings must outlive this.
  Projection(const TablePtr& table, const TableRule& rule, const std::string& hash_key);

  const TablePtr& table() const { return shown_; }
  bool changes_nothing() const { return changes_nothing_; }

  // The result lasts as long as `change`, and until the next call.
  const Change& apply(const Change& change);

  // Different for masks that make other keys of the same rows.
  std::string key_masks() const;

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
