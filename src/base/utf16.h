#pragma once

#include <algorithm>
#include <bit>
#include <string>
#include <string_view>

namespace tailrace {

// The units that Java has for `text`, which is UTF-8. Debezium counts, cuts and replaces by those.
inline std::u16string to_utf16(std::string_view text) {
  std::u16string units;
  while (!text.empty()) {
    const auto lead = static_cast<unsigned char>(text.front());
    const auto ones = static_cast<std::size_t>(std::countl_one(lead));
    const std::size_t size = std::clamp<std::size_t>(ones, 1, text.size());
    char32_t point = lead & (0x7FU >> ones);
    for (const char c : text.substr(1, size - 1))
      point = point << 6U | (static_cast<unsigned char>(c) & 0x3FU);
    text.remove_prefix(size);
    if (point > 0xFFFF) units += static_cast<char16_t>(0xD800U + ((point - 0x10000U) >> 10U));
    units += static_cast<char16_t>(point > 0xFFFF ? 0xDC00U + (point & 0x3FFU) : point);
  }
  return units;
}

}  // namespace tailrace
