#include <algorithm>

#include "base/json_escapes.h"
#include "postgres/codec/values/decoders.h"
#include "postgres/codec/values/scanner.h"

namespace tailrace::postgres::codec {
namespace {

bool is_control(char c) {
  return static_cast<unsigned char>(c) < 0x20;
}

char* put_json_string(char* out, std::string_view text) {
  constexpr std::string_view hex_digits = "0123456789ABCDEF";
  *out++ = '"';
  for (const char c : text) {
    if (c != '"' && c != '\\' && !is_control(c)) {
      *out++ = c;
    } else if (const char letter = short_json_escape(c); letter != 0) {
      *out++ = '\\';
      *out++ = letter;
    } else {
      out = std::ranges::copy(std::string_view("\\u00"), out).out;
      *out++ = hex_digits[c / 16];
      *out++ = hex_digits[c % 16];
    }
  }
  *out++ = '"';
  return out;
}

}  // namespace

// Reads text such as: "a"=>"1", "b"=>NULL
Value decode_hstore(std::string_view text, const Type& type, Arena& arena) {
  const Value malformed = Value::invalid("it is not an hstore");
  // Only control characters grow, since hstore escapes quotes and backslashes as JSON does. The rest is for
  // the braces, and for the empty string that a failed scan gives.
  const auto controls = static_cast<std::size_t>(std::ranges::count_if(text, is_control));
  char* const start = arena.allocate(text.size() + controls * 5 + 8);
  char* next = start;
  *next++ = '{';
  Scanner scanner(text);
  while (scanner.has_more()) {
    if (next != start + 1) {
      if (!scanner.take(", ")) return malformed;
      *next++ = ',';
    }
    next = put_json_string(next, scanner.quoted(arena));
    if (!scanner.take("=>")) return malformed;
    *next++ = ':';
    next = scanner.take("NULL") ? std::ranges::copy(std::string_view("null"), next).out
                                : put_json_string(next, scanner.quoted(arena));
  }
  *next++ = '}';
  return scanner.finished() ? decode_text({start, next}, type, arena) : malformed;
}

}  // namespace tailrace::postgres::codec
