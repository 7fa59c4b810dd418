#pragma once

#include <algorithm>
#include <vector>

#include "state/state.h"

// How the memory of one table's hidden columns passes from one table, or name, to another.
namespace tailrace {

template <typename Item>
void add_once(std::vector<Item>& items, const Item& item) {
  if (std::ranges::count(items, item) == 0) items.push_back(item);
}

// Adds a former name, unless it is that of a migration tool's working table.
void add_former_name(HiddenTable& memory, const TableName& name);

// The memory for another table that has taken the same name. The columns' names still apply to it, and their
// numbers do not.
HiddenTable without_numbers(HiddenTable memory);

// The memory of a table that has taken the name of `replaced`.
HiddenTable moved_over(HiddenTable moved, const HiddenTable& replaced);

bool has_shape(const HiddenTable& memory, const TableSchema& shape);

}  // namespace tailrace
