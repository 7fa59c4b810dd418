#include <algorithm>
#include <charconv>
#include <optional>

#include "base/text.h"
#include "postgres/codec/values/decoders.h"
#include "postgres/codec/values/scanner.h"

namespace tailrace::postgres::codec {
namespace {

// PostgreSQL's 131,072 digits before the point and 16,383 after it, with room for a sign and the point. A
// precise decimal takes time in the square of its digits.
constexpr std::size_t number_bytes_max = 131'072 + 16'383 + 2;

template <typename Integer>
Value integer_value(std::string_view text) {
  const std::optional<Integer> value = parse_integer<Integer>(text);
  return value ? Value::of_integer(*value) : Value::invalid("it is not an integer of its column's size");
}

template <typename Real>
Value real_value(std::string_view text) {
  Real value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc{} || end != text.end()) return Value::invalid("it is not a floating-point number");
  return Value::of_real(value);
}

// How many decimals a number in plain notation has.
std::optional<std::size_t> count_decimals(std::string_view text) {
  if (text.starts_with('-')) text.remove_prefix(1);
  const auto whole = static_cast<std::size_t>(std::ranges::find_if_not(text, is_digit) - text.begin());
  if (whole == 0) return std::nullopt;
  if (whole == text.size()) return 0;
  const std::string_view fraction = text.substr(whole + 1);
  if (text[whole] != '.' || fraction.empty() || !std::ranges::all_of(fraction, is_digit)) return std::nullopt;
  return fraction.size();
}

// Stored values have their column's scale already, but a default is kept as it was written.
Value rescale(std::string_view text, std::size_t decimals, std::size_t wanted, Arena& arena) {
  if (decimals > wanted) {
    const std::size_t kept = text.size() - (decimals - wanted);
    if (text.find_first_not_of('0', kept) != std::string_view::npos)
      return Value::invalid("it has more decimals than its column");
    return Value::of_text(text.substr(0, wanted == 0 ? kept - 1 : kept));
  }
  char* const start = arena.allocate(text.size() + 1 + wanted - decimals);
  char* next = std::ranges::copy(text, start).out;
  if (decimals == 0) *next++ = '.';
  return Value::of_text({start, std::fill_n(next, wanted - decimals, '0')});
}

}  // namespace

Value decode_boolean(std::string_view text, const Type&, Arena&) {
  // Values come as letters, and defaults as words.
  if (text == "t" || text == "true") return Value::of_boolean(true);
  if (text == "f" || text == "false") return Value::of_boolean(false);
  return Value::invalid("it is not a boolean");
}

Value decode_integer(std::string_view text, const Type& type, Arena&) {
  if (type.kind == TypeKind::int16) return integer_value<std::int16_t>(text);
  return type.kind == TypeKind::int32 ? integer_value<std::int32_t>(text) : integer_value<std::int64_t>(text);
}

Value decode_real(std::string_view text, const Type& type, Arena&) {
  return type.kind == TypeKind::float32 ? real_value<float>(text) : real_value<double>(text);
}

Value decode_numeric(std::string_view text, const Type& type, Arena& arena) {
  if (text.size() > number_bytes_max) return Value::invalid("it has more digits than a numeric can");
  const std::optional<std::size_t> decimals = count_decimals(text);
  if (!decimals) {
    const bool special = text == "NaN" || text == "Infinity" || text == "-Infinity";
    return special ? Value::of_text(text) : Value::invalid("it is not a decimal number");
  }
  const auto wanted = static_cast<std::size_t>(std::max(type.scale, 0));
  if (type.kind == TypeKind::variable_decimal || *decimals == wanted) return Value::of_text(text);
  return rescale(text, *decimals, wanted, arena);
}

// The locale decides the symbol, the separators and the place of the sign, but every digit is always there.
Value decode_money(std::string_view text, const Type& type, Arena& arena) {
  const auto scale = static_cast<std::size_t>(std::max(type.scale, 0));
  auto digits_left = static_cast<std::size_t>(std::ranges::count_if(text, is_digit));
  if (digits_left <= scale || text.size() > number_bytes_max)
    return Value::invalid("it is not an amount of money");

  char* const start = arena.allocate(digits_left + 2);
  char* next = start;
  if (text.find_first_of("-(") != std::string_view::npos) *next++ = '-';
  for (const char c : text) {
    if (!is_digit(c)) continue;
    if (digits_left-- == scale) *next++ = '.';
    *next++ = c;
  }
  return Value::of_text({start, next});
}

}  // namespace tailrace::postgres::codec
