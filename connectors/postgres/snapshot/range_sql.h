#pragma once

#include <string>

#include "postgres/captured_table.h"

namespace tailrace::postgres {

// The table without those that inherit from it, but with its partitions.
std::string from_clause(const CatalogTable& table);

// A condition that the server evaluates in the key's own order. Empty for the whole table.
std::string range_condition(const CapturedTable& table, const KeyRange& range);

// The published rows of the range, in key order.
std::string select_range(const CapturedTable& table, const KeyRange& range);

}  // namespace tailrace::postgres
