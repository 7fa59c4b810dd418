#pragma once

#include <string>

#include "config/table_rules.h"

// What can be known of a table's `where` without its columns' types.
namespace tailrace {

// Whether the values of some columns decide if a row is sent, or to which topic.
inline bool tests_columns(const TableRule& rule) {
  return !rule.where.empty() || !rule.topic_column.empty();
}

// Whether this column may be one of those. Case does not count.
bool tests_column(const TableRule& rule, const std::string& column);

// A hash that changes with the conditions, but not with their spacing, their order or the case of their
// keywords. Empty if there are none.
std::string digest_of_conditions(const TableRule& rule);

}  // namespace tailrace
