#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "base/interface.h"
#include "connector/registry.h"
#include "format/values/connect_schema.h"
#include "model/buffer.h"

namespace tailrace::format {

enum class Part : std::uint8_t { key, value };

// Writes the keys, or the values, of one schema for one topic. One thread at a time may call.
class Serializer : public Interface {
 public:
  virtual void write(Buffer& out, const Value& value) = 0;
  // Registers the schema now, and not at the first write(), so that a refusal shows early.
  virtual void consult_registry() {}
};

// A change to one field of an encoded structure. Unless it is required, it is ignored if there is no such
// field.
struct Edit {
  std::string_view parent;  // The top-level field that holds `field`, or empty.
  std::string_view field;
  Value value;               // Null, a boolean, an integer or text.
  std::string_view copy_of;  // If given, the value is copied from this sibling field, which is no parent.
  bool is_required = false;  // For a top-level field: the rewrite fails without it.
};

// Does what Encoding::rewrite() does, and is faster over many values. Every call must edit the same fields,
// in the same order. One thread at a time may call.
using Rewriter = std::function<bool(Buffer& out, std::string_view bytes, std::span<const Edit> edits)>;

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
  // the top level. A schema in a registry keeps the field, which becomes null or zero.
  virtual bool erase(Buffer& out, std::string_view bytes, std::span<const std::string_view> parents,
                     std::span<const std::string> fields) const = 0;

  // The encoding must outlive the result.
  virtual Rewriter rewriter() const { return std::bind_front(&Encoding::rewrite, this); }
};

std::unique_ptr<Encoding> make_json_encoding(bool with_schemas);
std::unique_ptr<Encoding> make_string_encoding();
// Text or bytes that are a whole key or value are written as they are, and all else as plain JSON.
std::unique_ptr<Encoding> make_bytes_encoding();
std::unique_ptr<Encoding> make_avro_encoding(Registry& registry, const FormatSettings& settings, Part part);
std::unique_ptr<Encoding> make_protobuf_encoding(Registry& registry, const FormatSettings& settings,
                                                 Part part);

// Whether the bytes encoding writes a value of this schema as it is.
inline bool is_text_or_bytes(const Schema& schema) {
  return schema.type == SchemaType::string || schema.type == SchemaType::bytes;
}

// A value as Connect writes it into a header: text as it is, and the rest as JSON.
void write_plain_text(Buffer& out, const Schema& schema, const Value& value);

}  // namespace tailrace::format
