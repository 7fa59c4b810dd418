#pragma once

#include "format/values/connect_schema.h"
#include "model/arena.h"

// What an event shows where the log has no value. Results are values of `schema`, and may point into it and
// into `arena`.
namespace tailrace::format {

// Debezium's filler in a required field, for a `gap` that is absent or a zero date: the column's default, or
// else a zero.
Value filler_for(const Value& gap, const Schema& schema, const Type& type, const Modes& modes, Arena& arena);

// For a zero date in a key: a moment that no real value of the column has, and no other zero date gets. It
// is invalid if the schema cannot hold it.
Value zero_date_in_key(const Value& zero_date, const Type& type, const Modes& modes, Arena& arena);

// For a large value that an update left alone: Debezium's placeholder, as far as the schema can hold it.
// Never null, which a consumer would take for the column's new value.
Value unchanged_stand_in(const Schema& schema, Arena& arena);

// For a hidden value in an old record: null if that is allowed, else an empty or zero value.
Value erased_stand_in(const Schema& schema, Arena& arena);

}  // namespace tailrace::format
