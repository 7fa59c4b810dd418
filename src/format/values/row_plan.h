#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "format/values/connect_schema.h"
#include "format/values/converter.h"
#include "model/change.h"

namespace tailrace::format {

// The rows of one change as values of their Connect schemas. A value that the log left out is replaced by a
// stand-in. A row that the change lacks is empty.
struct ConvertedRows {
  Row before;
  Row after;
};

// How the rows of one table become Connect values, in any encoding.
class RowPlan {
 public:
  RowPlan(TablePtr table, const FormatSettings& settings);

  const TableSchema& table() const { return *table_; }
  // One field for each column.
  std::span<const Schema> columns() const { return schemas_; }

  // The result lasts as long as `change`, and until the next call. Throws BadRecord for a value that cannot
  // be represented, and for a key column that the log leaves out.
  ConvertedRows convert(const Change& change);

 private:
  [[noreturn]] void reject(Row row, Row old_row, std::size_t index, const Value& cell) const;
  // `old_row` supplies the values that `row` has as unchanged.
  void convert_row(Row row, Row old_row, std::span<Value> cells);
  Value fill_gap(Row row, Row old_row, std::size_t index);

  TablePtr table_;
  Modes modes_;
  bool with_schemas_;
  std::vector<Schema> schemas_;
  std::vector<Converter> converters_;
  std::vector<Value> before_;
  std::vector<Value> after_;
  Arena arena_;
};

}  // namespace tailrace::format
