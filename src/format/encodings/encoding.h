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
  // Registers the schema now, and not at the first write(), so that a refusal shows early.
  virtual void consult_registry() {}
};

// A change to one field of an encoded structure. It is ignored if there is no such field.
struct Edit {
  std::string_view parent;  // The top-level field that holds `field`, or empty.
  std::string_view field;
  Value value;               // Null, an integer or text.
  std::string_view copy_of;  // If given, the value is copied from this sibling field.
};

// How values become bytes, as one of Kafka Connect's converters does it. Any thread may call.
class Encoding : public Interface {
 public:
  virtual std::unique_ptr<Serializer> serializer_for(Schema schema, const std::string& topic) const = 0;
  // The part of a schema that shows in the encoded bytes, apart from its fields' names and types. It goes
  // into a key's signature.
  virtual std::string schema_text(const Schema& schema) const = 0;

  // The next three take any bytes, which must not lie in the buffer, and fail if those are not of this
  // encoding. This one returns their plain JSON, and may overwrite `scratch`.
  virtual std::optional<std::string_view> to_json(std::string_view bytes, Buffer& scratch) const = 0;
  // Appends the bytes with the edits made. Their schema stays the same.
  virtual bool rewrite(Buffer& out, std::string_view bytes, std::span<const Edit> edits) const = 0;
  // Appends the bytes without `fields`. `parents` names the structures that hold those, and an empty name is
  // the top level. In Avro a field cannot be left out, so it becomes null or zero.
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
