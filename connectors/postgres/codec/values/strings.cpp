#include <algorithm>
#include <array>

#include "base/text.h"
#include "postgres/codec/values/decoders.h"

namespace tailrace::postgres::codec {
namespace {

constexpr std::uint8_t not_hex = 0xFF;

constexpr std::array<std::uint8_t, 256> hex_values = [] {
  std::array<std::uint8_t, 256> values{};
  values.fill(not_hex);
  for (std::uint8_t i = 0; i < 16; ++i) values[static_cast<unsigned char>("0123456789abcdef"[i])] = i;
  return values;
}();

}  // namespace

// The server sends UTF-8, except from a SQL_ASCII database and, before PostgreSQL 15, for a "char".
Value decode_text(std::string_view text, const Type&, Arena&) {
  return is_utf8(text) ? Value::of_text(text)
                       : Value::invalid("it is not UTF-8, and the database does not say what else it is");
}

Value decode_bytea(std::string_view text, const Type&, Arena& arena) {
  const Value malformed = Value::invalid("it is not a bytea in hex form");
  if (!text.starts_with("\\x") || text.size() % 2 != 0) return malformed;
  text.remove_prefix(2);
  const std::size_t size = text.size() / 2;
  char* const bytes = arena.allocate(size);
  for (std::size_t i = 0; i < size; ++i) {
    const unsigned high = hex_values[static_cast<unsigned char>(text[2 * i])];
    const unsigned low = hex_values[static_cast<unsigned char>(text[2 * i + 1])];
    if ((high | low) == not_hex) return malformed;
    bytes[i] = static_cast<char>(high << 4U | low);
  }
  return Value::of_text({bytes, size});
}

Value decode_bits(std::string_view text, const Type& type, Arena& arena) {
  if (text.find_first_not_of("01") != std::string_view::npos) return Value::invalid("it is not a bit string");
  if (type.kind == TypeKind::boolean)
    return text.size() == 1 ? Value::of_boolean(text[0] == '1') : Value::invalid("it is not a single bit");

  text.remove_prefix(std::min(text.find('1'), text.size()));
  const std::size_t size = (text.size() + 7) / 8;
  char* const bytes = arena.allocate(size);
  for (std::size_t i = 0; i < size; ++i) {
    const std::size_t count = std::min<std::size_t>(text.size(), 8);
    unsigned byte = 0;
    for (const char bit : text.substr(text.size() - count)) byte = byte << 1U | (bit == '1' ? 1U : 0U);
    bytes[i] = static_cast<char>(byte);
    text.remove_suffix(count);
  }
  return Value::of_text({bytes, size});
}

Value decode_distinct_bits(std::string_view text, const Type& type, Arena& arena) {
  const Value number = decode_bits(text, type, arena);
  const std::size_t zeros = std::min(text.find('1'), text.size());
  if (zeros == 0 || number.kind() != Value::Kind::text) return number;
  const std::size_t size = number.text().size() + zeros;
  char* const bytes = arena.allocate(size);
  std::fill_n(std::ranges::copy(number.text(), bytes).out, zeros, '\0');
  return Value::of_text({bytes, size});
}

}  // namespace tailrace::postgres::codec
