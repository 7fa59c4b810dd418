#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

// Finds what a JSON string must escape. That includes characters of four bytes, as Debezium has it.
namespace tailrace {

inline constexpr unsigned char four_byte_lead = 0xF0;

inline bool needs_json_escape(unsigned char byte) {
  return byte < 0x20 || byte == '"' || byte == '\\' || byte >= four_byte_lead;
}

// Whether any of eight bytes needs an escape.
inline bool any_needs_json_escape(std::uint64_t word) {
  constexpr std::uint64_t ones = 0x0101010101010101;
  const auto below = [](std::uint64_t bytes, std::uint64_t limit) { return (bytes - ones * limit) & ~bytes; };
  const std::uint64_t found = below(word, 0x20) | below(word ^ (ones * '"'), 1) |
                              below(word ^ (ones * '\\'), 1) | below(~word, 0x100 - four_byte_lead);
  return (found & (ones * 0x80)) != 0;
}

// Copies up to the first byte that needs an escape, and returns how many came before it. May write as many
// bytes as `text` has.
inline std::size_t copy_json_plain(std::string_view text, char* out) {
  std::size_t done = 0;
#ifdef __SSE2__
  for (; text.size() - done >= 16; done += 16) {
    const __m128i block = _mm_loadu_si128(reinterpret_cast<const __m128i*>(text.data() + done));
    _mm_storeu_si128(reinterpret_cast<__m128i*>(out + done), block);
    const auto matches = [&](char mask, char bits) {
      return _mm_cmpeq_epi8(_mm_and_si128(block, _mm_set1_epi8(mask)), _mm_set1_epi8(bits));
    };
    const __m128i found = _mm_or_si128(_mm_or_si128(matches('\xE0', 0), matches('\xF0', '\xF0')),
                                       _mm_or_si128(matches('\xFF', '"'), matches('\xFF', '\\')));
    const auto positions = static_cast<unsigned>(_mm_movemask_epi8(found));
    if (positions != 0) return done + std::countr_zero(positions);
  }
#endif
  for (std::uint64_t word = 0; text.size() - done >= sizeof word; done += sizeof word) {
    std::memcpy(&word, text.data() + done, sizeof word);
    if (any_needs_json_escape(word)) break;
    std::memcpy(out + done, &word, sizeof word);
  }
  for (; done < text.size() && !needs_json_escape(text[done]); ++done) out[done] = text[done];
  return done;
}

// The letter that follows the backslash, or 0 if it has none.
inline char short_json_escape(char c) {
  switch (c) {
    case '"':
    case '\\':
      return c;
    case '\b':
      return 'b';
    case '\f':
      return 'f';
    case '\n':
      return 'n';
    case '\r':
      return 'r';
    case '\t':
      return 't';
    default:
      return 0;
  }
}

}  // namespace tailrace
