#pragma once

#include <bit>
#include <cstdint>
#include <string>
#include "base/byte_reader.h"

namespace tailrace::mysql {

inline void append_little_endian(std::string& out, std::uint64_t value, std::size_t size) {
  for (std::size_t i = 0; i < size; ++i) out.push_back(static_cast<char>(value >> (8 * i)));
}

// Reads the variable-length integer of MySQL's newer formats. Each trailing 1 bit of the first byte stands
// for one more byte.
inline std::uint64_t take_variable_integer(ByteReader& reader) {
  const std::uint8_t first = reader.take_byte();
  const int more = std::countr_one(first);
  const std::uint64_t rest = reader.take_little_endian(more);
  return more == 8 ? rest : rest << (7 - more) | first >> (more + 1);
}

}  // namespace tailrace::mysql
