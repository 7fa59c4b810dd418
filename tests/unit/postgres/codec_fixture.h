#pragma once

#include <string>

#include "format/encodings/json_value.h"
#include "format/values/converter.h"
#include "postgres/codec/column_codec.h"

namespace tailrace::postgres::codec_test {

// The built-in types have their real OIDs.
namespace oid {
constexpr Oid boolean = 16, bytea = 17, one_byte_char = 18, name = 19, int8 = 20, int2 = 21, int2vector = 22,
              int4 = 23, text = 25, object_id = 26, json = 114, xml = 142, point = 600, lseg = 601,
              path = 602, box = 603, polygon = 604, line = 628, float4 = 700, float8 = 701, circle = 718,
              money = 790, bpchar = 1042, varchar = 1043, date = 1082, time = 1083, timestamp = 1114,
              timestamptz = 1184, interval = 1186, timetz = 1266, bit = 1560, varbit = 1562, numeric = 1700,
              uuid = 2950, tsvector = 3614, jsonb = 3802;
constexpr Oid mood = 20001, price = 20002, sale_price = 20003, hstore = 20004, ltree = 20005, citext = 20006,
              int_list = 20007, composite = 20008, unknown = 20009;

constexpr Oid array(Oid element) {
  return element + 100000;
}
}  // namespace oid

constexpr int numeric_modifier(int precision, int scale) {
  return precision * 65536 + (scale < 0 ? scale + 2048 : scale) + 4;
}

inline TypeCatalog sample_catalog() {
  using Form = TypeDefinition::Form;
  TypeCatalog catalog;
  catalog.types = {
      {oid::mood, {.name = "mood", .form = Form::enumeration, .labels = {"sad", "so so", "glad"}}},
      {oid::price,
       {.name = "price",
        .form = Form::domain,
        .inner = oid::numeric,
        .inner_modifier = numeric_modifier(9, 3)}},
      {oid::sale_price, {.name = "sale_price", .form = Form::domain, .inner = oid::price}},
      {oid::hstore, {.name = "hstore", .extension = "hstore"}},
      {oid::ltree, {.name = "ltree", .extension = "ltree"}},
      {oid::citext, {.name = "citext", .extension = "citext"}},
      {oid::int_list, {.name = "int_list", .form = Form::domain, .inner = oid::array(oid::int4)}},
      {oid::composite, {.name = "pair", .form = Form::other}}};
  for (const Oid element : {oid::boolean, oid::bytea, oid::int8, oid::int4, oid::text, oid::box, oid::float8,
                            oid::date, oid::timestamptz, oid::interval, oid::numeric, oid::uuid, oid::jsonb,
                            oid::mood, oid::sale_price, oid::hstore, oid::int_list, oid::composite}) {
    catalog.types[oid::array(element)] = {
        .form = Form::array, .inner = element, .delimiter = element == oid::box ? ';' : ','};
  }
  return catalog;
}

// A value as an event shows it, or "invalid".
inline std::string shown(const Type& type, const Value& value, DecimalMode decimals = DecimalMode::string) {
  Arena arena;
  const Value converted = format::Converter(type, {{decimals}}).convert(value, arena);
  if (converted.kind() == Value::Kind::invalid) return "invalid";
  Buffer out;
  format::write_value(out, format::column_schema({"v", type}, {{decimals}}), converted);
  return std::string(out.view());
}

inline std::string decoded(Oid type, std::string_view text, int modifier = -1,
                           const TypeCatalog& catalog = sample_catalog()) {
  const ColumnCodec codec(catalog, type, modifier);
  Arena arena;
  return shown(codec.type(), codec.decode(text, arena));
}

}  // namespace tailrace::postgres::codec_test
