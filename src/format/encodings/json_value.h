#pragma once

#include <string>
#include <vector>
#include <optional>
#include <string_view>

#include "format/values/connect_schema.h"
#include "model/buffer.h"
#include "model/arena.h"

namespace tailrace::format {

// Writes the values of one schema as JSON. Names and fixed fields are rendered once and for all.
class JsonWriter {
 public:
  explicit JsonWriter(const Schema& schema);

  // `value` is one of the schema, or null, or text in place of an array.
  void write(Buffer& out, const Value& value) const;

 private:
  void write_text(Buffer& out, std::string_view text) const;
  void write_items(Buffer& out, std::span<const Value> items) const;

  SchemaType type_;
  bool is_unsigned_;
  bool is_json_;
  std::uint32_t index_ = 0;           // As a field: its place in the structure,
  std::string lead_;                  // and all between the previous value and its own.
  std::vector<JsonWriter> children_;  // Fixed fields are not among them.
  std::string tail_;                  // structure: all after the last value.
};

inline void write_value(Buffer& out, const Schema& schema, const Value& value) {
  JsonWriter(schema).write(out, value);
}


// The value that JsonWriter would have written as `json`, but for the order of fields and the spelling.
// Nothing if the schema has no such value. The result points into `arena`.
std::optional<Value> read_json(std::string_view json, const Schema& schema, Arena& arena);

}  // namespace tailrace::format
