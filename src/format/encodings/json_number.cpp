#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "format/encodings/json_text.h"

namespace tailrace::format {
namespace {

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

void write_integer(Buffer& out, std::int64_t value) {
  char* const start = out.reserve(number_bytes_max);
  out.end_at(std::to_chars(start, start + number_bytes_max, value).ptr);
}

void write_unsigned(Buffer& out, std::uint64_t value) {
  char* const start = out.reserve(number_bytes_max);
  out.end_at(std::to_chars(start, start + number_bytes_max, value).ptr);
}

void write_real(Buffer& out, float value) {
  write_as_java(out, value);
}

void write_real(Buffer& out, double value) {
  write_as_java(out, value);
}

}  // namespace tailrace::format
