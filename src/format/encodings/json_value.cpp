#include "format/encodings/json_value.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <utility>

#include "base/digits.h"
#include "base/error.h"
#include "base/text.h"
#include "format/json/json_text.h"

namespace tailrace::format {
namespace {

constexpr std::size_t fragment_block_bytes = 32;

// Throws std::exception if the JSON does not fit the schema.
Value value_of(const nlohmann::json& json, const Schema& schema, Arena& arena) {
  if (json.is_null()) return {};
  if (schema.is_json) return Value::of_text(arena.copy(json.is_primitive() ? json.dump() : "null"));
  switch (schema.type) {
    case SchemaType::boolean:
      return Value::of_boolean(json.get<bool>());
    case SchemaType::float32:
    case SchemaType::float64:
      return Value::of_real(json.is_string() ? std::stod(json.get<std::string>()) : json.get<double>());
    case SchemaType::string:
      return Value::of_text(arena.copy(json.get<std::string>()));
    case SchemaType::bytes:
      if (const auto bytes = from_base64(json.get<std::string>())) return Value::of_text(arena.copy(*bytes));
      throw std::invalid_argument("not base64");
    case SchemaType::array:
    case SchemaType::map:
    case SchemaType::structure:
      break;
    default:
      return Value::of_integer(json.get<std::int64_t>());
  }
  if (is_map_of_pairs(schema)) {
    const std::span<Value> entries = arena.values(2 * json.size());
    for (std::size_t i = 0; i < entries.size(); ++i)
      entries[i] = value_of(json.at(i / 2).at(i % 2), schema.children[i % 2], arena);
    return Value::of_list(entries);
  }
  const bool is_array = schema.type == SchemaType::array;
  const std::span<Value> items = arena.values(is_array ? json.size() : schema.children.size());
  for (std::size_t i = 0; i < items.size(); ++i) {
    const Schema& child = schema.children[is_array ? 0 : i];
    items[i] = value_of(is_array ? json.at(i) : json.at(child.field), child, arena);
  }
  return Value::of_list(items);
}

}  // namespace

JsonWriter::Fragment::Fragment(std::string text) : size_(text.size()), blocks_(std::move(text)) {
  blocks_.resize((size_ / fragment_block_bytes + 1) * fragment_block_bytes);
}

inline char* JsonWriter::Fragment::put(Buffer& out) const {
  const std::string_view blocks = blocks_;
  char* const start = out.reserve(blocks.size() + integer_room);
  for (std::size_t at = 0; at < blocks.size(); at += fragment_block_bytes)
    std::memcpy(start + at, blocks.data() + at, fragment_block_bytes);
  return start + size_;
}

inline char* JsonWriter::put_number(char* out, std::int64_t number) const {
  return is_unsigned_ ? put_unsigned(out, static_cast<std::uint64_t>(number)) : put_integer(out, number);
}

JsonWriter::JsonWriter(const Schema& schema)
    : type_(schema.type), is_unsigned_(schema.is_unsigned), is_json_(schema.is_json) {
  if (type_ != SchemaType::structure) {
    for (const Schema& child : schema.children) children_.emplace_back(child);
    return;
  }
  std::string pending = "{";
  for (std::uint32_t index = 0; index < schema.children.size(); ++index) {
    const Schema& field = schema.children[index];
    pending += (index == 0 ? "" : ",") + json_string(field.field) + ':';
    if (field.fixed) {
      Buffer text;
      write_value(text, field, field.fixed->value());
      pending += text.view();
    } else {
      JsonWriter& member = children_.emplace_back(field);
      member.index_ = index;
      member.lead_ = Fragment(std::exchange(pending, {}));
    }
  }
  tail_ = Fragment(pending + '}');
}

void JsonWriter::write(Buffer& out, const Value& value) const {
  switch (value.kind()) {
    case Value::Kind::null:
      out.append("null");
      break;
    case Value::Kind::boolean:
      out.append(value.boolean() ? std::string_view("true") : std::string_view("false"));
      break;
    case Value::Kind::integer:
      out.end_at(put_number(out.reserve(integer_room), value.integer()));
      break;
    case Value::Kind::real:
      if (type_ == SchemaType::float32)
        write_real(out, static_cast<float>(value.real()));
      else
        write_real(out, value.real());
      break;
    case Value::Kind::text:
      write_text(out, value.text());
      break;
    case Value::Kind::list:
      write_items(out, value.list());
      break;
    default:
      abort_on_broken_invariant("only values with content are written");
  }
}

void JsonWriter::write_text(Buffer& out, std::string_view text) const {
  if (type_ == SchemaType::bytes) {
    write_base64(out, text);
  } else if (!is_json_) {
    write_string(out, text);
  } else {
    // The text is JSON already. Its line ends can only be spacing, and become spaces, since the file sink
    // writes one record a line.
    const auto is_line_end = [](char c) { return c == '\n' || c == '\r'; };
    text = trimmed(text);
    out.end_at(std::replace_copy_if(text.begin(), text.end(), out.reserve(text.size()), is_line_end, ' '));
  }
}

void JsonWriter::write_items(Buffer& out, std::span<const Value> items) const {
  if (type_ == SchemaType::structure) {
    require(children_.empty() || children_.back().index_ < items.size(), "a structure has all its fields");
    for (const JsonWriter& member : children_) {
      const Value& item = items[member.index_];
      char* const next = member.lead_.put(out);
      const bool is_number = item.kind() == Value::Kind::integer;
      out.end_at(is_number ? member.put_number(next, item.integer()) : next);
      if (!is_number) member.write(out, item);
    }
    out.end_at(tail_.put(out));
    return;
  }
  require(!children_.empty(), "a list has the shape of its schema");
  const bool is_map = type_ == SchemaType::map;
  if (is_map && children_[0].type_ != SchemaType::string) {
    write_pairs(out, items);
    return;
  }
  out.append(is_map ? '{' : '[');
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (i > 0) out.append(is_map && i % 2 == 1 ? ':' : ',');
    children_[is_map ? i % 2 : 0].write(out, items[i]);
  }
  out.append(is_map ? '}' : ']');
}

void JsonWriter::write_pairs(Buffer& out, std::span<const Value> entries) const {
  out.append('[');
  for (std::size_t i = 0; i + 1 < entries.size(); i += 2) {
    out.append(i == 0 ? "[" : ",[");
    children_[0].write(out, entries[i]);
    out.append(',');
    children_[1].write(out, entries[i + 1]);
    out.append(']');
  }
  out.append(']');
}

std::optional<Value> read_json(std::string_view json, const Schema& schema, Arena& arena) {
  try {
    return value_of(nlohmann::json::parse(json), schema, arena);
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

}  // namespace tailrace::format
