#include "model/table.h"

namespace tailrace {

Constant::Constant(const Value& value) {
  switch (value.kind()) {
    case Value::Kind::boolean:
      held_ = value.boolean();
      break;
    case Value::Kind::integer:
      held_ = value.integer();
      break;
    case Value::Kind::real:
      held_ = value.real();
      break;
    case Value::Kind::text:
      held_ = std::string(value.text());
      break;
    default:
      break;
  }
}

Value Constant::value() const {
  if (const auto* boolean = std::get_if<bool>(&held_)) return Value::of_boolean(*boolean);
  if (const auto* integer = std::get_if<std::int64_t>(&held_)) return Value::of_integer(*integer);
  if (const auto* real = std::get_if<double>(&held_)) return Value::of_real(*real);
  if (const auto* text = std::get_if<std::string>(&held_)) return Value::of_text(*text);
  return {};
}

std::vector<std::string> TableSchema::key_names() const {
  std::vector<std::string> names;
  names.reserve(key.size());
  for (const std::size_t index : key) names.push_back(columns[index].name);
  return names;
}

}  // namespace tailrace
