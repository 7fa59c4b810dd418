#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "format/row_plan.h"
#include "format/widening.h"

namespace tailrace::format {

// What comes before a payload when JSON carries its schema: `{"schema":...,"payload":`. Each is rendered
// once; a row that misfits its table's schema gets a wider one. A result lasts until the next call.
class SchemaWrapper {
 public:
  // `plan` must outlive this.
  SchemaWrapper(const RowPlan& plan, std::string topic, SourceInfo source);

  // `row` is converted. An empty one fits any schema.
  std::string_view key_opening(Row row);
  std::string_view value_opening(const ConvertedRows& rows);

 private:
  using Variants = std::map<std::vector<Widening>, std::string>;

  void note_widening(Row row, std::size_t index);
  std::string_view remember(Variants& variants, const Schema& schema) const;

  const RowPlan& plan_;
  std::string topic_;
  SourceInfo source_;
  std::vector<Widening> widenings_;  // Of the record in hand: one for each field.
  Variants keys_;
  Variants values_;
};

}  // namespace tailrace::format
