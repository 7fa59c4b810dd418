#pragma once

#include <cstddef>
#include <string_view>

// DECIMAL as the server stores it: groups of nine digits, counted outwards from the point.
namespace tailrace::mysql {

inline constexpr unsigned decimal_digits_max = 81;

// In both, scale <= digits <= decimal_digits_max.
std::size_t packed_decimal_bytes(unsigned digits, unsigned scale);

// Writes plain notation with `scale` decimals, in at most `digits` + 3 bytes, and returns its end.
// Throws Malformed.
char* put_packed_decimal(char* out, std::string_view bytes, unsigned digits, unsigned scale);

}  // namespace tailrace::mysql
