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

// A working table's name is not kept.
void add_former_name(HiddenTable& memory, const TableName& name);

// For another table of the same name, to which only the names apply.
HiddenTable without_numbers(HiddenTable memory);

// The memory of a table that has taken the name of `replaced`.
HiddenTable moved_over(HiddenTable moved, const HiddenTable& replaced);

bool has_shape(const HiddenTable& memory, const TableSchema& shape);

}  // namespace tailrace
