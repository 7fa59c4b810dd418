#include "mysql/catalog/fingerprint.h"

#include <fmt/core.h>
#include <algorithm>
#include "connector/digests.h"
#include "mysql/codec/snapshot_row_decoder.h"
#include "mysql/protocol/table_edits.h"

namespace tailrace::mysql {
namespace {

Fingerprint::Column print_column(const CatalogColumn& column, const Type& type) {
  Fingerprint::Column print{.name = column.name};
  print.type = type.labels.empty() ? type_signature(column.column_type) : column.data_type;
  // A row holds the number of its label, so the number is a part of the label.
  for (const std::string& label : type.labels)
    print.labels.push_back(short_hash(fmt::format("{} {}", print.labels.size(), label)));
  std::ranges::sort(print.labels);
  if (!column.generation_expression.empty()) print.revision = blurred_hash(column.generation_expression);
  // MariaDB shows the lack of a default as the word NULL.
  const bool has_default = column.default_text && *column.default_text != "NULL";
  print.fills_old_rows = !column.nullable || has_default || !column.generation_expression.empty();
  return print;
}

}  // namespace

Memo Memo::of(const Fingerprint& fingerprint) {
  const std::string& text = fingerprint.memo;
  if (text.size() < 2) return {};
  return {.lacks_columns = text[0] == 'c', .needs_search = text[1] == 'z', .searched_until = text.substr(2)};
}

std::string Memo::text() const {
  if (!lacks_columns && !needs_search && searched_until.empty()) return {};
  return fmt::format("{}{}{}", lacks_columns ? 'c' : '-', needs_search ? 'z' : '-', searched_until);
}

ColumnNames dates_in_key(const TableSchema& table) {
  ColumnNames names;
  for (const std::size_t index : table.key) {
    const TypeKind kind = table.columns[index].type.kind;
    if (kind == TypeKind::date || kind == TypeKind::timestamp || kind == TypeKind::zoned_timestamp)
      names.push_back(table.columns[index].name);
  }
  return names;
}

TablePtr listed_schema(const CatalogTable& table, const TableState* stored, bool has_fillers,
                       const CodecContext& context) {
  TableSchema schema =
      *SnapshotRowDecoder(table.definition(stored ? stored->key : ColumnNames()), context).schema();
  Memo memo = stored ? Memo::of(stored->fingerprint) : Memo();
  memo.lacks_columns = table.lacks_columns;
  if (stored && stored->fingerprint.columns.empty())
    memo.needs_search = !has_fillers && !dates_in_key(schema).empty();
  schema.fingerprint.memo = memo.text();
  if (stored) schema.fingerprint.revision = stored->fingerprint.revision;
  for (std::size_t i = 0; i < table.columns.size(); ++i)
    schema.fingerprint.columns.push_back(print_column(table.columns[i], schema.columns[i].type));
  return std::make_shared<const TableSchema>(std::move(schema));
}

}  // namespace tailrace::mysql
