#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "format/values/connect_schema.h"
#include "model/arena.h"
#include "model/buffer.h"

namespace tailrace::format {

// Writes the values of one schema as JSON. Names and fixed fields are rendered once, in the constructor.
class JsonWriter {
 public:
  explicit JsonWriter(const Schema& schema);

  // `value` is one of the schema, or null, or text in place of an array.
  void write(Buffer& out, const Value& value) const;

 private:
  // Text that is written for every value. It is padded to whole blocks, which are copied without a call.
  class Fragment {
   public:
    Fragment() = default;
    explicit Fragment(std::string text);
    // Returns the end of the text in `out`, which is not ended yet and has room for a number after that.
    char* put(Buffer& out) const;

   private:
    std::size_t size_ = 0;
    std::string blocks_;
  };

  char* put_number(char* out, std::int64_t number) const;
  void write_text(Buffer& out, std::string_view text) const;
  void write_items(Buffer& out, std::span<const Value> items) const;
  void write_pairs(Buffer& out, std::span<const Value> entries) const;

  SchemaType type_;
  bool is_unsigned_;
  bool is_json_;
  std::uint32_t index_ = 0;           // For a field: its index in the structure.
  Fragment lead_;                     // For a field: the text between the last value and its own.
  std::vector<JsonWriter> children_;  // Fixed fields are not among them.
  Fragment tail_;                     // For a structure: the text after its last value.
};

inline void write_value(Buffer& out, const Schema& schema, const Value& value) {
  JsonWriter(schema).write(out, value);
}

// The inverse of JsonWriter, for fields in any order and any spacing. Returns nothing if the JSON does not
// fit the schema. The result points into `arena`.
std::optional<Value> read_json(std::string_view json, const Schema& schema, Arena& arena);

}  // namespace tailrace::format
