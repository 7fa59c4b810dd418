#include "format/values/widening.h"

namespace tailrace::format {
namespace {

// Calls `visit` with each part of the schema that the value does not fit, and with the flag that would make
// it fit.
template <typename AnySchema, typename Visit>
void visit_misfits(AnySchema& schema, const Value& value, const Visit& visit) {
  if (value.is_null()) {
    if (!schema.optional) visit(schema, &Schema::optional);
  } else if (value.kind() == Value::Kind::list) {
    const std::span<const Value> items = value.list();
    for (std::size_t i = 0; i < items.size(); ++i) {
      const std::size_t child = schema.type == SchemaType::structure ? i : i % schema.children.size();
      visit_misfits(schema.children[child], items[i], visit);
    }
  } else if (schema.type == SchemaType::array) {
    visit(schema, &Schema::or_text);
  }
}

}  // namespace

void note_misfits(const Schema& schema, const Value& value, std::string& misfits) {
  visit_misfits(schema, value, [&](const Schema& part, bool Schema::* how) {
    const std::string place = std::to_string(reinterpret_cast<std::uintptr_t>(&(part.*how))) + ',';
    if (!misfits.ends_with(place)) misfits += place;
  });
}

void widen(Schema& schema, const Value& value) {
  visit_misfits(schema, value, [](Schema& part, bool Schema::* how) { part.*how = true; });
}

}  // namespace tailrace::format
