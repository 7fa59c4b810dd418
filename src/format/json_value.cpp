#include "format/json_value.h"

#include "base/error.h"
#include "format/json_text.h"

namespace tailrace::format {
namespace {

void write_list(Buffer& out, const Schema& schema, std::span<const Value> items) {
  const bool is_array = schema.type == SchemaType::array;
  const bool is_structure = schema.type == SchemaType::structure;
  require(is_structure ? items.size() == schema.children.size() : !schema.children.empty(),
          "a list has the shape of its schema");
  out.append(is_array ? '[' : '{');
  for (std::size_t i = 0; i < items.size(); ++i) {
    const Schema& child = schema.children[is_array ? 0 : i % schema.children.size()];
    if (i > 0) out.append(schema.type == SchemaType::map && i % 2 == 1 ? ':' : ',');
    if (is_structure) {
      write_string(out, child.field);
      out.append(':');
    }
    write_value(out, child, items[i]);
  }
  out.append(is_array ? ']' : '}');
}

}  // namespace

void write_value(Buffer& out, const Schema& schema, const Value& value) {
  switch (value.kind()) {
    case Value::Kind::null:
      out.append("null");
      break;
    case Value::Kind::boolean:
      out.append(value.boolean() ? std::string_view("true") : std::string_view("false"));
      break;
    case Value::Kind::integer:
      if (schema.is_unsigned)
        write_unsigned(out, static_cast<std::uint64_t>(value.integer()));
      else
        write_integer(out, value.integer());
      break;
    case Value::Kind::real:
      if (schema.type == SchemaType::float32)
        write_real(out, static_cast<float>(value.real()));
      else
        write_real(out, value.real());
      break;
    case Value::Kind::text:
      if (schema.type == SchemaType::bytes)
        write_base64(out, value.text());
      else
        write_string(out, value.text());
      break;
    case Value::Kind::list:
      write_list(out, schema, value.list());
      break;
    default:
      abort_on_broken_invariant("only values with content are written");
  }
}

JsonObjectWriter::JsonObjectWriter(std::span<const Schema> columns, std::span<const std::size_t> indexes) {
  for (const std::size_t index : indexes) {
    const Schema& schema = columns[index];
    members_.push_back({(members_.empty() ? "" : ",") + json_string(schema.field) + ':', &schema, index});
  }
}

void JsonObjectWriter::write(Buffer& out, Row cells) const {
  out.append('{');
  for (const Member& member : members_) {
    out.append(member.lead);
    write_value(out, *member.schema, cells[member.index]);
  }
  out.append('}');
}

}  // namespace tailrace::format
