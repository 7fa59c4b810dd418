#pragma once

#include <charconv>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tailrace {

// `text` on one line, with control characters written as \xNN.
std::string printable(std::string_view text);

// "1.5 MiB".
std::string describe_bytes(std::uint64_t bytes);

// "3 s", "2 min 5 s", "4 h 10 min".
std::string describe_seconds(double seconds);

// `text` without the spaces, tabs and line ends around it.
std::string_view trimmed(std::string_view text);

// Changes only ASCII letters.
std::string lower_case(std::string_view text);

std::string join(std::span<const std::string> parts, std::string_view separator);

// The trimmed pieces between the separators. Empty pieces are left out.
std::vector<std::string_view> split_trimmed(std::string_view text, char separator);

// The whole of `text` as a number, or nothing.
template <typename Integer>
std::optional<Integer> parse_integer(std::string_view text, int base = 10) {
  Integer value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, base);
  if (error != std::errc{} || end != text.end()) return std::nullopt;
  return value;
}

// Hexadecimal and base64.

std::string to_lower_hex(std::string_view bytes);
// Returns nothing unless all of `digits` is pairs of hexadecimal digits.
std::optional<std::string> from_hex(std::string_view digits);

// The standard alphabet, padded, on one line.
std::string to_base64(std::string_view bytes);

// Reads the standard alphabet and the one for URLs, padded or not. Returns nothing for other text.
std::optional<std::string> from_base64(std::string_view text);

// to_base64() without an allocation. `out` needs base64_room() bytes. Returns the end of the text.
char* put_base64(char* out, std::string_view bytes);
constexpr std::size_t base64_room(std::size_t byte_count) {
  return (byte_count + 2) / 3 * 4 + 1;  // OpenSSL writes a NUL after the text.
}

// UTF-8 and UTF-16.

// Rejects overlong forms, surrogates and code points past U+10FFFF.
bool is_utf8(std::string_view text);

// The longest start of `text` that is UTF-8 and has at most `bytes_max` bytes. It never ends inside a
// character.
std::string_view utf8_prefix(std::string_view text, std::size_t bytes_max = std::string_view::npos);

// Removes the first character from `text`, which must not be empty, and returns it. If `text` does not start
// with UTF-8, removes one byte and returns nothing.
std::optional<char32_t> take_code_point(std::string_view& text);

// Writes up to four bytes of UTF-8, and returns their end. A surrogate or a number past U+10FFFF writes none.
char* put_code_point(char* out, char32_t point);

// The units that a Java string has for `text`; Debezium counts and replaces characters by those. Each byte
// that is not UTF-8 becomes U+FFFD.
std::u16string to_utf16(std::string_view text);

// Returns nothing if `units` holds half of a surrogate pair.
std::optional<std::string> from_utf16(std::u16string_view units);

}  // namespace tailrace
