#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

// Writes decimal digits, four at a time from a table. An event has six timestamps of up to 19 digits, over
// which std::to_chars would take much of the encoding. Each function returns the end of its text.
namespace tailrace {

// What put_unsigned() and put_integer() may write, which can be more than the text.
inline constexpr std::size_t integer_room = 21;

namespace digit_groups {

static_assert(std::endian::native == std::endian::little);

inline constexpr std::uint32_t four_limit = 10'000;
inline constexpr std::uint64_t eight_limit = 100'000'000;

// The text of each number, with leading zeros. Its first character is in the lowest byte.
extern const std::array<std::uint32_t, four_limit> fours;

inline std::uint64_t eight_of(std::uint64_t number) {
  const auto low = static_cast<std::uint32_t>(number);
  return fours[low / four_limit] | std::uint64_t{fours[low % four_limit]} << 32U;
}

// Leaves out the first `skipped` of the eight digits, but always writes eight bytes.
inline char* put(char* out, std::uint64_t text, unsigned skipped = 0) {
  text >>= 8 * skipped;
  std::memcpy(out, &text, sizeof text);
  return out + sizeof text - skipped;
}

inline char* put_first(char* out, std::uint64_t number) {
  const std::uint64_t text = eight_of(number);
  return put(out, text, std::countr_zero((text & 0x0F0F0F0F0F0F0F0FU) | std::uint64_t{1} << 56U) / 8);
}

}  // namespace digit_groups

inline char* put_unsigned(char* out, std::uint64_t number) {
  using digit_groups::eight_limit, digit_groups::eight_of, digit_groups::put, digit_groups::put_first;
  if (number < eight_limit) return put_first(out, number);
  const std::uint64_t high = number / eight_limit;
  out = high < eight_limit ? put_first(out, high)
                           : put(put_first(out, high / eight_limit), eight_of(high % eight_limit));
  return put(out, eight_of(number % eight_limit));
}

inline char* put_integer(char* out, std::int64_t number) {
  const auto bits = static_cast<std::uint64_t>(number);
  *out = '-';
  return put_unsigned(number < 0 ? out + 1 : out, number < 0 ? -bits : bits);
}

// Writes the last `Count` digits of a number, with leading zeros, and nothing after them.
template <std::size_t Count>
char* put_digits(char* out, std::uint64_t number) {
  constexpr std::size_t last = Count < 4 ? Count : 4;
  if constexpr (Count > 4) out = put_digits<Count - 4>(out, number / digit_groups::four_limit);
  const std::uint32_t text = digit_groups::fours[number % digit_groups::four_limit] >> 8 * (4 - last);
  std::memcpy(out, &text, last);
  return out + last;
}

}  // namespace tailrace
