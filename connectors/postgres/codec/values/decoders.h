#pragma once

#include <string_view>

#include "model/arena.h"
#include "model/type.h"

// One function for each form of PostgreSQL's text output. Any bytes are safe: what is malformed or out of
// range gives an invalid Value. A result may point into `text` and `arena`.
namespace tailrace::postgres::codec {

using Decoder = Value (*)(std::string_view text, const Type& type, Arena& arena);

// strings.cpp
Value decode_text(std::string_view text, const Type& type, Arena& arena);
Value decode_bytea(std::string_view text, const Type& type, Arena& arena);
Value decode_bits(std::string_view text, const Type& type, Arena& arena);
// As decode_bits(), with a zero byte at the high end for each leading zero, so that `1` and `01` differ.
Value decode_distinct_bits(std::string_view text, const Type& type, Arena& arena);

// numbers.cpp
Value decode_boolean(std::string_view text, const Type& type, Arena& arena);
Value decode_integer(std::string_view text, const Type& type, Arena& arena);
Value decode_real(std::string_view text, const Type& type, Arena& arena);
Value decode_numeric(std::string_view text, const Type& type, Arena& arena);
Value decode_money(std::string_view text, const Type& type, Arena& arena);

// times.cpp
Value decode_date(std::string_view text, const Type& type, Arena& arena);
Value decode_time(std::string_view text, const Type& type, Arena& arena);
Value decode_zoned_time(std::string_view text, const Type& type, Arena& arena);
Value decode_timestamp(std::string_view text, const Type& type, Arena& arena);
Value decode_zoned_timestamp(std::string_view text, const Type& type, Arena& arena);

// interval.cpp
Value decode_interval(std::string_view text, const Type& type, Arena& arena);

// geometry.cpp
Value decode_point(std::string_view text, const Type& type, Arena& arena);
Value decode_circle(std::string_view text, const Type& type, Arena& arena);
Value decode_line(std::string_view text, const Type& type, Arena& arena);
Value decode_box(std::string_view text, const Type& type, Arena& arena);
Value decode_segment(std::string_view text, const Type& type, Arena& arena);
Value decode_path(std::string_view text, const Type& type, Arena& arena);
Value decode_polygon(std::string_view text, const Type& type, Arena& arena);

// hstore.cpp: gives a JSON object.
Value decode_hstore(std::string_view text, const Type& type, Arena& arena);

}  // namespace tailrace::postgres::codec
