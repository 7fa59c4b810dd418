#include "format/json/json_text.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>

#include "base/json_escapes.h"
#include "base/text.h"

namespace tailrace::format {
namespace {

constexpr std::size_t escape_bytes_max = 12;

char* put_code_unit(char* out, unsigned unit) {
  constexpr std::string_view digits = "0123456789ABCDEF";
  *out++ = '\\';
  *out++ = 'u';
  for (const unsigned shift : {12U, 8U, 4U, 0U}) *out++ = digits[(unit >> shift) & 0xFU];
  return out;
}

// Takes the first character off `text`, and writes its escape.
char* put_escape(char* out, std::string_view& text) {
  const auto first = static_cast<unsigned char>(text[0]);
  if (const std::string_view character = text.substr(0, 4); first >= four_byte_lead && is_utf8(character)) {
    for (const char16_t unit : to_utf16(character)) out = put_code_unit(out, unit);
    text.remove_prefix(character.size());
    return out;
  }
  const char letter = short_json_escape(text[0]);
  text.remove_prefix(1);
  if (letter == 0) return put_code_unit(out, first);
  *out++ = '\\';
  *out++ = letter;
  return out;
}

constexpr std::size_t number_bytes_max = 32;

constexpr std::uint64_t group_limit = 100'000'000;

// The eight digits of a number below the limit, one in each byte and the first in the lowest. Each step
// halves all groups at once; the multiplications stand for divisions by 100 and 10.
std::uint64_t eight_digits(std::uint64_t number) {
  const std::uint64_t fours = number / 10'000 | (number % 10'000) << 32U;
  const std::uint64_t hundreds = (fours * 10'486 >> 20U) & 0x0000007F0000007F;
  const std::uint64_t twos = hundreds | (fours - hundreds * 100) << 16U;
  const std::uint64_t tens = (twos * 103 >> 10U) & 0x000F000F000F000F;
  return tens | (twos - tens * 10) << 8U;
}

// An event has six timestamps of up to 19 digits, over which std::to_chars takes a tenth of the encoding.
char* put_unsigned(char* out, std::uint64_t number) {
  static_assert(std::endian::native == std::endian::little);
  const bool is_first_group = number < group_limit;
  if (!is_first_group) out = put_unsigned(out, number / group_limit);
  const std::uint64_t digits = eight_digits(number % group_limit);
  const unsigned zeros = is_first_group ? std::countr_zero(digits | std::uint64_t{1} << 56U) / 8 : 0;
  const std::uint64_t text = (digits | 0x3030303030303030) >> (zeros * 8);
  std::memcpy(out, &text, sizeof text);
  return out + sizeof text - zeros;
}

// Rewrites "1e+07" as "1.0E7".
void write_exponent_form(Buffer& out, std::string_view scientific) {
  const std::size_t e = scientific.find('e');
  const std::string_view mantissa = scientific.substr(0, e);
  const std::string_view exponent = scientific.substr(e + 2);
  out.append(mantissa);
  if (mantissa.find('.') == std::string_view::npos) out.append(".0");
  out.append(scientific[e + 1] == '-' ? "E-" : "E");
  out.append(exponent.substr(exponent.find_first_not_of('0')));
}

template <typename Real>
void write_as_java(Buffer& out, Real value) {
  if (std::isnan(value)) {
    out.append(R"("NaN")");
    return;
  }
  if (std::isinf(value)) {
    out.append(value > 0 ? R"("Infinity")" : R"("-Infinity")");
    return;
  }

  const double size = std::abs(value);
  if (size == 0 || (size >= 1e-3 && size < 1e7)) {
    char* const start = out.reserve(number_bytes_max);
    char* const end = std::to_chars(start, start + number_bytes_max, value, std::chars_format::fixed).ptr;
    out.end_at(end);
    if (std::find(start, end, '.') == end) out.append(".0");
    return;
  }

  std::array<char, number_bytes_max> text{};
  char* end = std::to_chars(text.begin(), text.end(), value, std::chars_format::scientific).ptr;
  // Java prints at least two digits and picks the closest two, so the least double is 4.9E-324, not 5.0E-324.
  if (!std::isnormal(value) && std::find(text.begin(), end, '.') == end)
    end = std::to_chars(text.begin(), text.end(), value, std::chars_format::scientific, 1).ptr;
  write_exponent_form(out, {text.begin(), end});
}

}  // namespace

void write_string(Buffer& out, std::string_view text) {
  // Reserves room for one escape at a time, since the worst case would take six times the size of a large
  // value.
  char* next = out.reserve(text.size() + escape_bytes_max + 2);
  *next++ = '"';
  while (true) {
    const std::size_t plain = copy_json_plain(text, next);
    next += plain;
    text.remove_prefix(plain);
    if (text.empty()) break;
    out.end_at(put_escape(next, text));
    next = out.reserve(text.size() + escape_bytes_max + 1);
  }
  *next++ = '"';
  out.end_at(next);
}

void write_base64(Buffer& out, std::string_view bytes) {
  char* const start = out.reserve(base64_room(bytes.size()) + 2);
  *start = '"';
  char* const end = put_base64(start + 1, bytes);
  *end = '"';
  out.end_at(end + 1);
}

std::string json_string(std::string_view text) {
  Buffer out;
  write_string(out, text);
  return std::string(out.view());
}

void write_integer(Buffer& out, std::int64_t value) {
  char* const start = out.reserve(number_bytes_max);
  *start = '-';
  const auto bits = static_cast<std::uint64_t>(value);
  out.end_at(value < 0 ? put_unsigned(start + 1, -bits) : put_unsigned(start, bits));
}

void write_unsigned(Buffer& out, std::uint64_t value) {
  out.end_at(put_unsigned(out.reserve(number_bytes_max), value));
}

void write_real(Buffer& out, float value) {
  write_as_java(out, value);
}

void write_real(Buffer& out, double value) {
  write_as_java(out, value);
}

}  // namespace tailrace::format
