#include "mysql/codec/update_comparer.h"

#include "base/error.h"
#include "base/text.h"

namespace tailrace::mysql {

UpdateComparer::UpdateComparer(const TableMap& map, const CodecContext& context) {
  if (!map.has_names) throw Failure("a table map has no column names");
  for (const MappedColumn& column : map.columns) {
    columns_.emplace_back(map.name, column, nullptr, context);
    names_.push_back(lower_case(column.name));
    if (column.type == FieldType::json) ++json_columns_;
    // MariaDB adds the end of a versioned row's period to the primary key.
    if (context.flavor == Flavor::mariadb && column.type == FieldType::timestamp && column.decimals == 6 &&
        map.primary_key.size() > 1 && map.primary_key.back() == column.name)
      row_end_ = names_.back();
  }
}

std::set<std::string> UpdateComparer::changed_columns(const RowsEvent& update) const {
  if (update.column_count != columns_.size()) throw Malformed("a row event does not fit its table map");
  std::set<std::string> changed;
  std::vector<std::optional<std::string_view>> before(columns_.size());
  std::vector<std::optional<std::string_view>> after(columns_.size());
  for (ByteReader reader(update.images); !reader.at_end();) {
    take_image(reader, before);
    // A partial update has its options, and then a bit for each JSON column that holds a list of changes.
    if (update.kind == RowsEvent::Kind::partial_update && reader.take_packed_integer() != 0)
      reader.take((json_columns_ + 7) / 8);
    take_image(reader, after);
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      if (before[i] != after[i]) changed.insert(names_[i]);
    }
  }
  return changed;
}

void UpdateComparer::take_image(ByteReader& reader,
                                std::vector<std::optional<std::string_view>>& cells) const {
  const std::string_view nulls = reader.take((columns_.size() + 7) / 8);
  for (std::size_t i = 0; i < columns_.size(); ++i)
    cells[i] = bit_is_set(nulls, i) ? std::nullopt : std::optional(columns_[i].take(reader));
}

}  // namespace tailrace::mysql
