#include "format/values/decimal.h"

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <span>

namespace tailrace::format {
namespace {

struct DecimalParts {
  bool negative = false;
  std::string_view whole;
  std::string_view fraction;  // Without trailing zeros.
};

std::string_view without_trailing_zeros(std::string_view digits) {
  return digits.substr(0, digits.find_last_not_of('0') + 1);
}

DecimalParts split_decimal(std::string_view text) {
  const bool negative = text.starts_with('-');
  if (negative) text.remove_prefix(1);
  const std::size_t point = text.find('.');
  if (point == std::string_view::npos) return {negative, text, {}};
  return {negative, text.substr(0, point), without_trailing_zeros(text.substr(point + 1))};
}

bool only_digits(std::string_view text) {
  return std::ranges::all_of(text, [](char c) { return c >= '0' && c <= '9'; });
}

// A natural number that is built up from its decimal digits.
class Magnitude {
 public:
  Magnitude(std::size_t digits_max, Arena& arena)
      : limbs_(
            reinterpret_cast<std::uint32_t*>(arena.allocate((digits_max / 9 + 1) * sizeof(std::uint32_t)))) {}

  void push_digit(char digit) {
    pending_ = pending_ * 10 + static_cast<std::uint32_t>(digit - '0');
    pending_factor_ *= 10;
    if (pending_factor_ == 1'000'000'000) absorb_pending();
  }

  // Least significant first.
  std::span<const std::uint32_t> finish() {
    absorb_pending();
    return {limbs_, size_};
  }

 private:
  void absorb_pending() {
    std::uint64_t carry = pending_;
    for (std::uint32_t& limb : std::span(limbs_, size_)) {
      carry += std::uint64_t{limb} * pending_factor_;
      limb = static_cast<std::uint32_t>(carry);
      carry >>= 32U;
    }
    if (carry != 0) limbs_[size_++] = static_cast<std::uint32_t>(carry);
    pending_ = 0;
    pending_factor_ = 1;
  }

  std::uint32_t* limbs_;
  std::size_t size_ = 0;
  std::uint32_t pending_ = 0;
  std::uint32_t pending_factor_ = 1;
};

std::string_view twos_complement(std::span<const std::uint32_t> limbs, bool negative, Arena& arena) {
  const std::size_t size = limbs.size() * 4 + 1;
  char* const start = arena.allocate(size);
  unsigned carry = negative ? 1 : 0;
  for (std::size_t i = 0; i < size; ++i) {
    const unsigned byte = i / 4 < limbs.size() ? (limbs[i / 4] >> (i % 4 * 8)) & 0xFFU : 0;
    carry += negative ? byte ^ 0xFFU : byte;
    start[size - 1 - i] = static_cast<char>(carry);
    carry >>= 8U;
  }
  std::string_view bytes(start, size);
  const auto sign_extension = [](char byte) {
    return static_cast<unsigned char>(byte) < 0x80 ? '\0' : '\xFF';
  };
  while (bytes.size() > 1 && bytes[0] == sign_extension(bytes[1])) bytes.remove_prefix(1);
  return bytes;
}

Value unscaled(const DecimalParts& parts, int scale, Arena& arena) {
  if (!only_digits(parts.whole) || !only_digits(parts.fraction))
    return Value::invalid("NaN and the infinities are not precise decimals");

  const auto decimals = static_cast<std::size_t>(std::max(scale, 0));
  const auto dropped = std::min(static_cast<std::size_t>(-std::min(scale, 0)), parts.whole.size());
  const std::string_view whole = parts.whole.substr(0, parts.whole.size() - dropped);
  if (parts.fraction.size() > decimals || without_trailing_zeros(parts.whole).size() > whole.size())
    return Value::invalid("it has more digits than its column's scale allows");

  Magnitude magnitude(whole.size() + decimals, arena);
  for (const char digit : whole) magnitude.push_digit(digit);
  for (const char digit : parts.fraction) magnitude.push_digit(digit);
  for (std::size_t i = parts.fraction.size(); i < decimals; ++i) magnitude.push_digit('0');
  return Value::of_text(twos_complement(magnitude.finish(), parts.negative, arena));
}

}  // namespace

Value decimal_as_string(std::string_view text) {
  if (text == "NaN") return Value::of_text("NAN");
  if (text == "Infinity") return Value::of_text("POSITIVE_INFINITY");
  if (text == "-Infinity") return Value::of_text("NEGATIVE_INFINITY");
  return Value::of_text(text);
}

Value decimal_as_real(std::string_view text) {
  double real = 0;
  if (std::from_chars(text.begin(), text.end(), real).ec == std::errc{}) return Value::of_real(real);
  const DecimalParts parts = split_decimal(text);
  if (parts.whole == "0") return Value::of_real(parts.negative ? -0.0 : 0.0);  // Too small for a double.
  return Value::invalid("it is beyond the range of a double");
}

Value decimal_as_unscaled(std::string_view text, int scale, Arena& arena) {
  return unscaled(split_decimal(text), scale, arena);
}

Value decimal_with_scale(std::string_view text, Arena& arena) {
  const DecimalParts parts = split_decimal(text);
  const auto scale = static_cast<int>(parts.fraction.size());
  const Value bytes = unscaled(parts, scale, arena);
  if (bytes.kind() == Value::Kind::invalid) return bytes;
  const std::span<Value> fields = arena.values(2);
  fields[0] = Value::of_integer(scale);
  fields[1] = bytes;
  return Value::of_list(fields);
}

}  // namespace tailrace::format
