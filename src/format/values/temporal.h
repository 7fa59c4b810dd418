#pragma once

#include "model/arena.h"
#include "model/type.h"
#include "model/value.h"

namespace tailrace::format {

// The forms that a date, a time, a timestamp or an interval takes in an event. A result may point into the
// arena, and is invalid if the form cannot hold the value.

Value in_milliseconds(const Value& value, const Type& type, Arena& arena);
Value in_nanoseconds(const Value& value, const Type& type, Arena& arena);

// 2024-06-01Z, 12:00:00.5Z, 2024-06-01T12:00:00.5Z
Value as_iso_text(const Value& value, const Type& type, Arena& arena);

// 2024-06-01, 12:00:00.500000, 2024-06-01 12:00:00.500. Also for a zoned timestamp.
Value as_sql_text(const Value& value, const Type& type, Arena& arena);

Value interval_in_microseconds(const Value& value, const Type& type, Arena& arena);

}  // namespace tailrace::format
