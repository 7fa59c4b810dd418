#include "mysql/codec/values/packed_decimal.h"

#include <algorithm>
#include <array>
#include <cstdint>

#include "base/byte_reader.h"
#include "base/digits.h"

namespace tailrace::mysql {
namespace {

constexpr std::array<std::size_t, 10> group_bytes{0, 1, 1, 2, 2, 3, 3, 4, 4, 4};
constexpr std::array<std::uint32_t, 10> group_limits{
    1, 10, 100, 1000, 10'000, 100'000, 1'000'000, 10'000'000, 100'000'000, 1'000'000'000};

std::size_t digits_bytes(unsigned digits) {
  return std::size_t{digits} / 9 * 4 + group_bytes[digits % 9];
}

}  // namespace

std::size_t packed_decimal_bytes(unsigned digits, unsigned scale) {
  return digits_bytes(digits - scale) + digits_bytes(scale);
}

char* put_packed_decimal(char* out, std::string_view bytes, unsigned digits, unsigned scale) {
  if (bytes.empty() || bytes.size() != packed_decimal_bytes(digits, scale))
    throw Malformed("a decimal has a wrong size");
  // The first bit is inverted, and so is every bit of a negative number.
  const bool negative = (static_cast<unsigned char>(bytes[0]) & 0x80U) == 0;
  // Each group is written as nine digits, and the next one overwrites those that it does not have.
  std::array<char, decimal_digits_max + 9> text{};
  char* end = text.data();
  std::size_t at = 0;
  const auto put_group = [&](unsigned count) {
    std::uint32_t group = 0;
    for (std::size_t left = group_bytes[count]; left > 0; --left, ++at)
      group = group << 8U |
              (static_cast<unsigned char>(bytes[at]) ^ (negative ? 0xFFU : 0U) ^ (at == 0 ? 0x80U : 0U));
    if (group >= group_limits[count]) throw Malformed("a decimal has too many digits in a group");
    put_digits<9>(end, std::uint64_t{group} * group_limits[9 - count]);
    end += count;
  };
  const unsigned whole = digits - scale;
  put_group(whole % 9);
  for (unsigned left = whole / 9 + scale / 9; left > 0; --left) put_group(9);
  put_group(scale % 9);

  char* const point = text.data() + whole;
  char* const first = std::find_if(text.data(), end, [](char digit) { return digit != '0'; });
  if (negative && first != end) *out++ = '-';
  if (first < point)
    out = std::copy(first, point, out);
  else
    *out++ = '0';
  if (scale > 0) *out++ = '.';
  return std::copy(point, end, out);
}

}  // namespace tailrace::mysql
