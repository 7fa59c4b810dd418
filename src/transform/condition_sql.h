#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>

#include "transform/condition.h"

namespace tailrace {

// How to compare a column whose type has operators that a bare symbol would not find.
struct ColumnOperators {
  std::string cast;                                           // Follows the column's name.
  std::map<std::string, std::string, std::less<>> by_symbol;  // The SQL in place of "=", "LIKE" and so on.
};

// How a database wants names and text in its statements.
struct SqlQuoting {
  std::string (*name)(std::string_view) = nullptr;
  std::string (*text)(std::string_view) = nullptr;
  std::map<std::string, ColumnOperators> operators;  // By column.
};

// The condition as SQL, in brackets. Every name in it is one of `columns`, every text is quoted, and every
// number has passed the parser. A name without quotes may differ from its column's in case, if that leaves no
// doubt. Throws BadCondition for any other name.
std::string condition_sql(const Condition& condition, std::span<const std::string> columns,
                          const SqlQuoting& quoting);

}  // namespace tailrace
