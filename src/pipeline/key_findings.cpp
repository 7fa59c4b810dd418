#include "pipeline/key_findings.h"

#include <fmt/core.h>

#include <limits>

namespace tailrace {

Findings judge_keys(const std::vector<TablePtr>& tables, const FormatSettings& format) {
  Findings findings;
  if (format.decimals != DecimalMode::real) return findings;
  for (const TablePtr& table : tables) {
    for (const std::size_t index : table->key) {
      const Column& column = table->columns[index];
      const bool fits =
          column.type.precision > 0 && column.type.precision <= std::numeric_limits<double>::digits10;
      if (column.type.kind != TypeKind::variable_decimal && (column.type.kind != TypeKind::decimal || fits))
        continue;
      findings.push_back(Finding::warning(
          fmt::format("two rows of {} can get the same key: {} has more digits than a double",
                      table->name.dotted(), column.name),
          "set format.decimals to string or precise"));
    }
  }
  return findings;
}

}  // namespace tailrace
