#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "format/values/connect_schema.h"
#include "format/values/converter.h"
#include "model/change.h"

namespace tailrace::format {

// The rows of one change as values of their Connect schemas. A zero date, or a value that the log left out,
// is replaced by null or a stand-in. A row that the change lacks is empty.
struct ConvertedRows {
  Row before;
  Row after;
};

// The columns of a converted row whose values are made up, and that a header should name.
struct StandIns {
  std::vector<std::size_t> fillers;
  std::vector<std::size_t> placeholders;  // For large values that could not be read back.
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
  // Of the rows that convert() last returned.
  const StandIns& stand_ins_before() const { return stand_ins_before_; }
  const StandIns& stand_ins_after() const { return stand_ins_after_; }

 private:
  [[noreturn]] void reject(Row row, Row old_row, std::size_t index, const Value& cell) const;
  // `old_row` supplies the values that `row` has as unchanged.
  void convert_row(Row row, Row old_row, std::span<Value> cells, StandIns& stand_ins);
  Value fill_gap(Row row, Row old_row, std::size_t index, StandIns& stand_ins);

  TablePtr table_;
  Modes modes_;
  bool with_schemas_;
  bool always_fills_;         // format.fillers
  bool has_required_fields_;  // The values' encoding has a schema, which a null in such a field would break.
  std::vector<Schema> schemas_;
  std::vector<Converter> converters_;
  std::vector<Value> before_;
  std::vector<Value> after_;
  StandIns stand_ins_before_;
  StandIns stand_ins_after_;
  Arena arena_;
};

}  // namespace tailrace::format
