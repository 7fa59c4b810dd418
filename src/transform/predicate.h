#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <set>

#include "config/condition.h"
#include "model/table.h"

namespace tailrace {

enum class Verdict : std::uint8_t {
  fails,  // The condition is false or null.
  holds,
  in_doubt,  // It depends on a value that the row lacks, or that could not be decoded.
};

// A condition, compiled for one shape of a table. docs/filters.md says how each type is compared. One thread
// at a time may call.
class Predicate {
 public:
  // Throws BadCondition if a column is missing, or a type does not fit.
  Predicate(const Condition& condition, const TableSchema& table);
  Predicate(Predicate&& other) noexcept;
  Predicate& operator=(Predicate&& other) noexcept;
  ~Predicate();

  // `old_row`, if there is one, gives the values that are unchanged in `row`.
  Verdict judge(Row row, Row old_row = {});

  // The indexes of the columns that it reads.
  const std::set<std::size_t>& columns() const { return columns_; }

  // An enum is compared with a text that is none of its labels. Any label may be that one under another name,
  // so such a comparison is in doubt.
  const std::optional<BadCondition>& unknown_label() const { return unknown_label_; }

 private:
  struct Node;
  class Compiler;

  std::set<std::size_t> columns_;
  std::optional<BadCondition> unknown_label_;
  std::unique_ptr<Node> root_;
};

}  // namespace tailrace
