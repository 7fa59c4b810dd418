#include "format/encodings/json_reader.h"

#include <cstdlib>
#include <nlohmann/json.hpp>

#include "base/text.h"

namespace tailrace::format {
namespace {

// Throws std::exception if it is not of the schema.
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
      return Value::of_text(arena.copy(from_base64(json.get<std::string>()).value()));
    case SchemaType::array:
    case SchemaType::map:
    case SchemaType::structure:
      break;
    default:
      return Value::of_integer(json.get<std::int64_t>());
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

std::optional<Value> read_json(std::string_view json, const Schema& schema, Arena& arena) {
  try {
    return value_of(nlohmann::json::parse(json), schema, arena);
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

}  // namespace tailrace::format
