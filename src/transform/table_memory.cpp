#include "transform/table_memory.h"

#include <utility>

#include "config/table_selection.h"

namespace tailrace {

void add_former_name(HiddenTable& memory, const TableName& name) {
  if (!table_behind(name)) add_once(memory.former_names, name);
}

HiddenTable without_numbers(HiddenTable memory) {
  memory.id.clear();
  for (ColumnId& column : memory.columns) column.number = 0;
  for (FollowedColumn& followed : std::exchange(memory.followed, {})) {
    followed.column.number = 0;
    add_once(memory.followed, followed);
  }
  return memory;
}

HiddenTable moved_over(HiddenTable moved, const HiddenTable& replaced) {
  for (const FollowedColumn& followed : without_numbers(replaced).followed) {
    const auto is_it = [&](const FollowedColumn& each) {
      return each.column.name == followed.column.name && each.origin == followed.origin;
    };
    if (std::ranges::none_of(moved.followed, is_it)) moved.followed.push_back(followed);
  }
  if (moved.columns.empty()) {
    moved.columns = without_numbers(replaced).columns;
    moved.lasting = replaced.lasting;
    moved.order_explained = false;
  }
  // These describe the name's topic and rules, so they stay with the name.
  moved.scrubbed = replaced.scrubbed;
  moved.exposed_until_ms = replaced.exposed_until_ms;
  moved.patterns = replaced.patterns;
  return moved;
}

bool has_shape(const HiddenTable& memory, const TableSchema& shape) {
  return memory.id == shape.id &&
         (shape.numbered.empty()
              ? std::ranges::equal(memory.columns, shape.columns, {}, &ColumnId::name, &Column::name)
              : memory.columns == shape.numbered);
}

}  // namespace tailrace
