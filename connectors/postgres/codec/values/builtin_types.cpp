#include "postgres/codec/values/builtin_types.h"

#include <algorithm>
#include <limits>

namespace tailrace::postgres::codec {
namespace {

constexpr BuiltinType builtin_types[] = {
    {16, "bool", TypeKind::boolean, decode_boolean, "f"},
    {17, "bytea", TypeKind::bytes, decode_bytea},
    {18, "char", TypeKind::text, decode_text},
    {19, "name", TypeKind::text, decode_text},
    {20, "int8", TypeKind::int64, decode_integer, "0"},
    {21, "int2", TypeKind::int16, decode_integer, "0"},
    {22, "int2vector", TypeKind::text, decode_text},  // An array to the catalog, but not printed as one.
    {23, "int4", TypeKind::int32, decode_integer, "0"},
    {25, "text", TypeKind::text, decode_text, ""},
    {26, "oid", TypeKind::int64, decode_integer},
    {30, "oidvector", TypeKind::text, decode_text},  // Likewise.
    {114, "json", TypeKind::json, decode_text, "{}"},
    {142, "xml", TypeKind::xml, decode_text, ""},
    {600, "point", TypeKind::point, decode_point},
    {601, "lseg", TypeKind::geometry, decode_segment},
    {602, "path", TypeKind::geometry, decode_path},
    {603, "box", TypeKind::geometry, decode_box},
    {604, "polygon", TypeKind::geometry, decode_polygon},
    {628, "line", TypeKind::line, decode_line},
    {700, "float4", TypeKind::float32, decode_real, "0"},
    {701, "float8", TypeKind::float64, decode_real, "0"},
    {718, "circle", TypeKind::circle, decode_circle},
    {790, "money", TypeKind::decimal, decode_money},
    {1042, "bpchar", TypeKind::text, decode_text, ""},
    {1043, "varchar", TypeKind::text, decode_text, ""},
    {1082, "date", TypeKind::date, decode_date, "1970-01-01"},
    {1083, "time", TypeKind::time, decode_time, "00:00:00"},
    {1114, "timestamp", TypeKind::timestamp, decode_timestamp, "1970-01-01"},
    {1184, "timestamptz", TypeKind::zoned_timestamp, decode_zoned_timestamp, "1970-01-01"},
    {1186, "interval", TypeKind::interval, decode_interval, "00:00:00"},
    {1266, "timetz", TypeKind::zoned_time, decode_zoned_time},
    {1560, "bit", TypeKind::bits, decode_bits, "0"},
    {1562, "varbit", TypeKind::bits, decode_bits, "0"},
    {1700, "numeric", TypeKind::variable_decimal, decode_numeric, "0.0"},
    {2950, "uuid", TypeKind::uuid, decode_text, "00000000-0000-0000-0000-000000000000"},
    {3614, "tsvector", TypeKind::tsvector, decode_text},
    {3802, "jsonb", TypeKind::json, decode_text, "{}"},
};

// PostgreSQL adds 4 (VARHDRSZ) to the modifiers of numeric and of the character types.
constexpr int modifier_bias = 4;

// The precision is in the high half. The scale is in the low eleven bits, and signed since PostgreSQL 15.
Type numeric_type(int modifier) {
  if (modifier < modifier_bias) return {.kind = TypeKind::variable_decimal};
  const int packed = modifier - modifier_bias;
  const int scale = packed % 2048;
  return {
      .kind = TypeKind::decimal, .precision = packed / 65536, .scale = scale < 1024 ? scale : scale - 2048};
}

}  // namespace

const BuiltinType* find_builtin(std::uint32_t oid) {
  const BuiltinType* const found = std::ranges::find(builtin_types, oid, &BuiltinType::oid);
  return found == std::ranges::end(builtin_types) ? nullptr : found;
}

Type modified_type(const BuiltinType& builtin, int modifier, int money_scale) {
  switch (builtin.kind) {
    case TypeKind::variable_decimal:
      return numeric_type(modifier);
    case TypeKind::decimal:
      return {.kind = builtin.kind, .scale = money_scale};
    case TypeKind::time:
    case TypeKind::timestamp:
    case TypeKind::zoned_time:
    case TypeKind::zoned_timestamp:
      return {.kind = builtin.kind, .precision = modifier < 0 ? 6 : modifier};
    case TypeKind::bits:
      if (modifier == 1) return {.kind = TypeKind::boolean};
      return {.kind = builtin.kind, .precision = modifier < 0 ? std::numeric_limits<int>::max() : modifier};
    default:
      const bool is_bounded =
          (builtin.name == "bpchar" || builtin.name == "varchar") && modifier > modifier_bias;
      const int length = is_bounded ? modifier - modifier_bias : 0;
      // The width of char(n) shows in its values, as padding.
      return {.kind = builtin.kind, .precision = builtin.name == "bpchar" ? length : 0, .length = length};
  }
}

}  // namespace tailrace::postgres::codec
