#include "format/json/json_text.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "base/digits.h"
#include "base/json_escapes.h"
#include "base/text.h"
#include "model/json_string.h"

namespace tailrace::format {
namespace {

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
  write_json_string(out, text, put_escape);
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
  out.end_at(put_integer(out.reserve(integer_room), value));
}

void write_unsigned(Buffer& out, std::uint64_t value) {
  out.end_at(put_unsigned(out.reserve(integer_room), value));
}

void write_real(Buffer& out, float value) {
  write_as_java(out, value);
}

void write_real(Buffer& out, double value) {
  write_as_java(out, value);
}

}  // namespace tailrace::format
