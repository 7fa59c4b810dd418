#include "format/key_signature.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "format/converter.h"
#include "format/json_text.h"

namespace tailrace::format {
namespace {

std::string decimal_rendering(const Type& type, DecimalMode decimals) {
  if (decimals == DecimalMode::real) return "float64";
  const bool precise = decimals == DecimalMode::precise;
  if (type.kind == TypeKind::variable_decimal) return precise ? "scaled bytes" : "decimal text";
  return precise ? fmt::format("unscaled bytes {}", type.scale)
                 : fmt::format("decimal text {}", std::max(type.scale, 0));
}

// The same for two types if a value that is cast from one to the other keeps its JSON.
std::string rendering(const Type& type, DecimalMode decimals) {
  switch (type.kind) {
    case TypeKind::boolean:
      return "boolean";
    case TypeKind::int8:
    case TypeKind::int16:
    case TypeKind::int32:
    case TypeKind::int64:
    case TypeKind::uint64:
    case TypeKind::year:
      return "integer";
    case TypeKind::float32:
      return "float32";
    case TypeKind::float64:
      return "float64";
    case TypeKind::decimal:
    case TypeKind::variable_decimal:
      return decimal_rendering(type, decimals);
    case TypeKind::text:
    case TypeKind::json:
    case TypeKind::xml:
    case TypeKind::uuid:
    case TypeKind::ltree:
    case TypeKind::tsvector:
    case TypeKind::enumeration:
    case TypeKind::label_set:
      return fmt::format("text {}", type.precision);
    case TypeKind::zoned_time:
      return "zoned time";
    case TypeKind::zoned_timestamp:
      return fmt::format("zoned timestamp {}", type.precision);
    case TypeKind::bytes:
      return type.precision == 0 ? "bytes" : fmt::format("bytes {}", type.precision);
    case TypeKind::bits:
      return "bits";
    case TypeKind::date:
      return "date";
    case TypeKind::time:
      return counts_milliseconds(type) ? "time ms" : "time us";
    case TypeKind::timestamp:
      return counts_milliseconds(type) ? "timestamp ms" : "timestamp us";
    case TypeKind::interval:
      return "interval";
    case TypeKind::point:
      return "point";
    case TypeKind::circle:
      return "circle";
    case TypeKind::line:
      return "line";
    case TypeKind::geometry:
      return "geometry";
    case TypeKind::float_vector:
      return "array of float32";
    case TypeKind::array:
      return "array of " + rendering(*type.element, decimals);
  }
  abort_on_broken_invariant("every kind of type has a rendering");
}

std::uint64_t fnv1a(std::string_view text) {
  std::uint64_t hash = 0xCBF29CE484222325;
  for (const char c : text) hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001B3;
  return hash;
}

}  // namespace

std::string json_key_signature(const TableSchema& table, DecimalMode decimals, std::string_view schema_text) {
  std::string description(schema_text);
  for (const std::size_t index : table.key) {
    const Column& column = table.columns[index];
    description += json_string(column.name) + rendering(column.type, decimals);
  }
  return fmt::format("{:016x}", fnv1a(description));
}

}  // namespace tailrace::format
