#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "postgres/codec/values/decoders.h"

namespace tailrace::postgres::codec {

// A type whose OID is the same in every database.
struct BuiltinType {
  std::uint32_t oid;
  std::string_view name;  // As in pg_type.
  TypeKind kind;
  Decoder decoder;
  // The text that is shown in place of a computed default. Empty if Debezium shows no defaults for the type.
  std::optional<std::string_view> computed_default;
};

// Null for a type that is not built in, or that needs nothing but to be passed on as text.
const BuiltinType* find_builtin(std::uint32_t oid);

// The Type of a column of that type, given its pg_attribute.atttypmod.
Type modified_type(const BuiltinType& builtin, int modifier, int money_scale);

}  // namespace tailrace::postgres::codec
