#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>

#include "config/condition.h"
#include "connector/table_reader.h"

namespace tailrace {

// The condition as SQL, in brackets. Every name in it is one of `columns`, every text is quoted, and every
// number has passed the parser. A name without quotes may differ from its column's in case, if that leaves no
// doubt. Throws BadCondition for any other name.
std::string condition_sql(const Condition& condition, std::span<const std::string> columns,
                          const SqlQuoting& quoting);

}  // namespace tailrace
