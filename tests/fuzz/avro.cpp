// Pieces: an Avro schema, as a registry might give it, and then values.
#include "format/encodings/avro_schema.h"
#include "format/encodings/avro_value.h"
#include "format/encodings/json_value.h"
#include "targets.h"

namespace tailrace::fuzz {

void fuzz_avro(Input& input) {
  const auto schema = format::parse_avro_schema(std::string(input.piece()));
  while (schema && !input.at_end()) {
    Arena arena;
    const auto value = format::read_avro(input.piece(), *schema, arena);
    if (!value) continue;
    Buffer written;
    format::write_avro(written, *schema, *value);
    const auto again = format::read_avro(written.view(), *schema, arena);
    require(again && is_same(*again, *value), "a value is read back from what is written");
    Buffer json;
    format::write_value(json, *schema, *value);
    require(is_json(json.view()), "a value that was read has a JSON form");
  }
}

}  // namespace tailrace::fuzz
