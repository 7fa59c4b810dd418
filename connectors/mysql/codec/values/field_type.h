#pragma once

#include <cstdint>

namespace tailrace::mysql {

// The server's codes for how a value is stored, as table maps and binary JSON give them.
enum class FieldType : std::uint8_t {
  tiny = 1,
  small = 2,
  integer = 3,
  float32 = 4,
  float64 = 5,
  old_timestamp = 7,
  big = 8,
  medium = 9,
  date = 10,
  old_time = 11,
  old_datetime = 12,
  year = 13,
  varchar = 15,
  bit = 16,
  timestamp = 17,
  datetime = 18,
  time = 19,
  compressed_blob = 140,
  compressed_varchar = 141,
  vector = 242,
  json = 245,
  decimal = 246,
  enumeration = 247,
  set = 248,
  blob = 252,
  fixed_string = 254,
  geometry = 255,
};

}  // namespace tailrace::mysql
