#pragma once

#include <memory>
#include "connector/finding.h"
#include "transform/hidden_columns.h"
#include "transform/row_filter.h"
#include "transform/transform.h"

namespace tailrace {

// The account may not select a column that records show.
class Unreadable : public Failure {
 public:
  using Failure::Failure;
};

// Makes each table's Transform from the rules and from the memory of hidden columns, and answers questions
// about what those do. Any thread may call.
class Transformer {
 public:
  // `settings` must outlive this, and this must outlive what it makes.
  explicit Transformer(const TableSettings& settings) : settings_(settings), hidden_(settings) {}

  HiddenColumns& hidden() { return hidden_; }
  const HiddenColumns& hidden() const { return hidden_; }

  // Throws Failure if the table's rule does not fit it, or the table is withheld.
  std::unique_ptr<Transform> transform_for(const TablePtr& table, OnDoubt on_doubt = {}) const;
  // The same without `where` and `skip_unchanged`, so that it drops no change.
  std::unique_ptr<Transform> shaping_for(const TablePtr& table) const;

  // A table is withheld if its key may be a hidden column: see hidden_key_fault(). It gets no records, and
  // the other tables go on.
  bool withholds(const TableSchema& table) const;
  // Takes such tables out of the list, and returns a warning for each.
  Findings withhold(std::vector<TablePtr>& tables) const;

  // The columns that records show as they are.
  std::vector<std::string> clear_columns(const TableSchema& table) const;
  // For each column, how it is hidden or an empty text. Comparing two tells whether that has changed.
  std::vector<std::string> treatments(const TableSchema& table) const;
  bool hides_any(const TableName& table, const std::vector<std::string>& columns) const;
  // Throws Unreadable.
  void check_readable(const TableSchema& table) const;

 private:
  const TableSettings& settings_;
  HiddenColumns hidden_;
};

}  // namespace tailrace
