#pragma once

#include <cstdint>

#include "format/connect_schema.h"

// Nullability comes from today's catalog, and an array column may hold any number of dimensions, so a value
// can misfit its column's schema. Its record then carries a wider one.
namespace tailrace::format {

enum class Widening : std::uint8_t {
  none,
  optional,        // A null in a required column.
  optional_items,  // A null in an array of required items.
  string,          // The text of an array with several dimensions.
};

Widening widening_for(const Schema& schema, const Value& value);

Schema widened(Schema schema, Widening widening);

}  // namespace tailrace::format
