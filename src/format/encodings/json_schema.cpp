#include "format/encodings/json_schema.h"

#include <utility>

#include "base/error.h"
#include "format/encodings/json_value.h"
#include "format/json/json_text.h"

namespace tailrace::format {
namespace {

std::string_view type_name(SchemaType type) {
  switch (type) {
    case SchemaType::boolean:
      return "boolean";
    case SchemaType::int8:
      return "int8";
    case SchemaType::int16:
      return "int16";
    case SchemaType::int32:
      return "int32";
    case SchemaType::int64:
      return "int64";
    case SchemaType::float32:
      return "float";
    case SchemaType::float64:
      return "double";
    case SchemaType::string:
      return "string";
    case SchemaType::bytes:
      return "bytes";
    case SchemaType::array:
      return "array";
    case SchemaType::map:
      return "map";
    case SchemaType::structure:
      return "struct";
  }
  abort_on_broken_invariant("every schema type has a name");
}

void write_schema(Buffer& out, const Schema& schema, bool is_field);

void write_children(Buffer& out, const Schema& schema) {
  if (schema.type == SchemaType::array) {
    out.append(R"(,"items":)");
    write_schema(out, schema.children[0], false);
  } else if (schema.type == SchemaType::map) {
    out.append(R"(,"keys":)");
    write_schema(out, schema.children[0], false);
    out.append(R"(,"values":)");
    write_schema(out, schema.children[1], false);
  } else if (schema.type == SchemaType::structure) {
    out.append(R"(,"fields":[)");
    for (const Schema& field : schema.children) {
      if (&field != schema.children.data()) out.append(',');
      write_schema(out, field, true);
    }
    out.append(']');
  }
}

void write_parameters(Buffer& out, const Schema& schema) {
  if (schema.parameters.empty()) return;
  std::string_view lead = R"(,"parameters":{)";
  for (const auto& [name, value] : schema.parameters) {
    out.append(std::exchange(lead, ","));
    write_string(out, name);
    out.append(':');
    write_string(out, value);
  }
  out.append('}');
}

void write_schema(Buffer& out, const Schema& schema, bool is_field) {
  out.append(R"({"type":)");
  write_string(out, type_name(schema.or_text ? SchemaType::string : schema.type));
  if (!schema.or_text) write_children(out, schema);
  out.append(schema.optional ? R"(,"optional":true)" : R"(,"optional":false)");
  if (!schema.name.empty()) {
    out.append(R"(,"name":)");
    write_string(out, schema.name);
  }
  if (schema.version != 0) {
    out.append(R"(,"version":)");
    write_integer(out, schema.version);
  }
  if (!schema.doc.empty()) {
    out.append(R"(,"doc":)");
    write_string(out, schema.doc);
  }
  write_parameters(out, schema);
  if (const Value value = schema.default_value.value(); !value.is_null()) {
    out.append(R"(,"default":)");
    write_value(out, schema, value);
  }
  if (is_field) {
    out.append(R"(,"field":)");
    write_string(out, schema.field);
  }
  out.append('}');
}

}  // namespace

std::string schema_json(const Schema& schema) {
  Buffer out;
  write_schema(out, schema, false);
  return std::string(out.view());
}

}  // namespace tailrace::format
