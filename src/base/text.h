#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace tailrace {

// `text` on one line, with control characters written as \xNN.
std::string printable(std::string_view text);

std::string join(std::span<const std::string> parts, std::string_view separator);

std::string to_lower_hex(std::string_view bytes);

// "1.5 MiB".
std::string describe_bytes(std::uint64_t bytes);

// "3 s", "2 min 5 s", "4 h 10 min".
std::string describe_seconds(double seconds);

// Rejects overlong forms, surrogates and code points past U+10FFFF.
bool is_utf8(std::string_view text);

// The whole of `text` as a number, or nothing.
template <typename Integer>
std::optional<Integer> parse_integer(std::string_view text, int base = 10) {
  Integer value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, base);
  if (error != std::errc{} || end != text.end()) return std::nullopt;
  return value;
}

}  // namespace tailrace
