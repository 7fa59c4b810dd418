#include "mysql/catalog/fingerprint.h"

#include <fmt/core.h>
#include <algorithm>
#include "base/hash.h"
#include "mysql/codec/snapshot_row_decoder.h"
#include "mysql/protocol/table_edits.h"

namespace tailrace::mysql {
namespace {

Fingerprint::Column print_column(const CatalogColumn& column, const Type& type) {
  Fingerprint::Column print{.name = column.name};
  print.type = type.labels.empty() ? type_signature(column.column_type) : column.data_type;
  // A row holds the number of its label, so the number is a part of the label.
  for (const std::string& label : type.labels)
    print.labels.push_back(
        static_cast<std::uint32_t>(fnv1a(fmt::format("{} {}", print.labels.size(), label))));
  std::ranges::sort(print.labels);
  // The digest is short, so that it confirms no guess at a value in the expression.
  if (!column.generation_expression.empty())
    print.revision = fmt::format("{:x}", fnv1a(column.generation_expression) % 1'000'003);
  // MariaDB shows the lack of a default as the word NULL.
  const bool has_default = column.default_text && *column.default_text != "NULL";
  print.fills_old_rows = !column.nullable || has_default || !column.generation_expression.empty();
  return print;
}

}  // namespace

TablePtr listed_schema(const CatalogTable& table, const ColumnNames& known_key, const CodecContext& context) {
  TableSchema schema = *SnapshotRowDecoder(table.definition(known_key), context).schema();
  for (std::size_t i = 0; i < table.columns.size(); ++i)
    schema.fingerprint.columns.push_back(print_column(table.columns[i], schema.columns[i].type));
  return std::make_shared<const TableSchema>(std::move(schema));
}

}  // namespace tailrace::mysql
