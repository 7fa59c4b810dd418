#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>

#include "base/interface.h"
#include "connector/registry.h"
#include "format/values/connect_schema.h"
#include "model/buffer.h"

namespace tailrace::format {

// Writes the keys, or the values, of one schema for one topic. One thread at a time may call.
class Serializer : public Interface {
 public:
  virtual void write(Buffer& out, const Value& value) = 0;
  // Asks now for what the first write() would ask the registry.
  virtual void consult_registry() {}
};

// A change to one field of an encoded structure. It is passed over if there is no such field.
struct Edit {
  std::string_view parent;  // A field of the structure that holds the field, or empty.
  std::string_view field;
  Value value;               // Null, an integer or text.
  std::string_view copy_of;  // If given, the field gets the value of this one beside it.
};

// How values become bytes, as one of Kafka Connect's converters does it. Any thread may call.
class Encoding : public Interface {
 public:
  virtual std::unique_ptr<Serializer> serializer_for(Schema schema, const std::string& topic) const = 0;
  // All of a schema that decides the bytes, beyond its names and types.
  virtual std::string imprint(const Schema& schema) const = 0;

  // These two take any bytes, which must not lie in the buffer, and fail if they are not of this encoding.
  // The first gives the plain JSON of what they hold, and may overwrite `scratch` for it.
  virtual std::optional<std::string_view> to_json(std::string_view bytes, Buffer& scratch) const = 0;
  // The second appends them with the edits made, in the schema that they have.
  virtual bool rewrite(Buffer& out, std::string_view bytes, std::span<const Edit> edits) const = 0;
  // Appends them without these fields of the structures in `parents`, of which an empty one is the whole.
  // Where the schema cannot lose a field, it becomes null or zero. It fails as those two do.
  virtual bool erase(Buffer& out, std::string_view bytes, std::span<const std::string_view> parents,
                     std::span<const std::string> fields) const = 0;
};

std::unique_ptr<Encoding> make_json_encoding(bool with_schemas);
std::unique_ptr<Encoding> make_string_encoding();
// `part` is "key" or "value".
std::unique_ptr<Encoding> make_avro_encoding(Registry& registry, SubjectNaming subjects, std::string part);

// A value as Connect writes it into a header: text as it is, and the rest as JSON.
void write_plain_text(Buffer& out, const Schema& schema, const Value& value);

}  // namespace tailrace::format
