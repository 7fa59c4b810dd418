#include "format/widening.h"

#include <algorithm>

namespace tailrace::format {

Widening widening_for(const Schema& schema, const Value& value) {
  if (value.is_null()) return schema.optional ? Widening::none : Widening::optional;
  if (schema.type != SchemaType::array) return Widening::none;
  if (value.kind() == Value::Kind::text) return Widening::string;
  const auto fits = [&](const Value& item) {
    return widening_for(schema.children[0], item) == Widening::none;
  };
  return std::ranges::all_of(value.list(), fits) ? Widening::none : Widening::optional_items;
}

Schema widened(Schema schema, Widening widening) {
  switch (widening) {
    case Widening::none:
      break;
    case Widening::optional:
      schema.optional = true;
      break;
    case Widening::optional_items:
      for (Schema* array = &schema; array->type == SchemaType::array; array = array->children.data())
        array->children[0].optional = true;
      break;
    case Widening::string:
      schema.type = SchemaType::string;
      schema.children.clear();
      break;
  }
  return schema;
}

}  // namespace tailrace::format
