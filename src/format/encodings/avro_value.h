#pragma once

#include <optional>

#include "format/values/connect_schema.h"
#include "model/arena.h"
#include "model/buffer.h"

namespace tailrace::format {

// Avro's binary encoding. The value must fit the schema.
void write_avro(Buffer& out, const Schema& schema, const Value& value);

// Nothing unless `bytes` are exactly one value. The result points into them and into `arena`.
std::optional<Value> read_avro(std::string_view bytes, const Schema& schema, Arena& arena);

}  // namespace tailrace::format
