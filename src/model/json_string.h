#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "model/buffer.h"

// Writes a JSON string, sixteen bytes at a time.
namespace tailrace {

inline constexpr unsigned char four_byte_lead = 0xF0;

namespace json_block {

static_assert(std::endian::native == std::endian::little);

inline constexpr std::size_t size = 16;
// The most that is written for one block: its bytes, their backslashes, and a block or an escape after those.
inline constexpr std::size_t room = 4 * size;

// The compiler turns these into SSE2 or NEON.
using Bytes [[gnu::vector_size(size)]] = unsigned char;
using Words [[gnu::vector_size(size)]] = std::uint64_t;
using Bits = unsigned __int128;

template <typename Integer>
Integer load(const char* bytes) {
  Integer number = 0;
  std::memcpy(&number, bytes, sizeof number);
  return number;
}

// The first bytes of `text`, which is not empty, and zeros if it is short. Nothing past its end is read.
inline Bits first_of(std::string_view text) {
  const char* const bytes = text.data();
  const std::size_t count = text.size();
  if (count >= size) return load<Bits>(bytes);
  if (count > 8)
    return load<std::uint64_t>(bytes) | Bits{load<std::uint64_t>(bytes + count - 8) >> 8 * (size - count)}
                                            << 64U;
  if (count >= 4)
    return load<std::uint32_t>(bytes) | std::uint64_t{load<std::uint32_t>(bytes + count - 4)}
                                            << 8 * (count - 4);
  const auto in_place = [&](std::size_t i) { return std::uint64_t{load<std::uint8_t>(bytes + i)} << 8 * i; };
  return in_place(0) | in_place(count / 2) | in_place(count - 1);
}

inline Bytes bytes_of(Bits bits) {
  return std::bit_cast<Bytes>(
      Words{static_cast<std::uint64_t>(bits), static_cast<std::uint64_t>(bits >> 64U)});
}

// One bit for each byte of a comparison's result, on any processor.
inline unsigned gather_matches(Words matches) {
  const auto gather = [](std::uint64_t word) {
    return (word & 0x8040201008040201U) * 0x0101010101010101U >> 56U;
  };
  return static_cast<unsigned>(gather(matches[0]) | gather(matches[1]) << 8U);
}

template <typename Matches>
unsigned places_of(Matches matches) {
#ifdef __SSE2__
  return static_cast<unsigned>(_mm_movemask_epi8(std::bit_cast<__m128i>(matches)));
#else
  return gather_matches(std::bit_cast<Words>(matches));
#endif
}

inline void store(char* out, Bytes bytes) {
  std::memcpy(out, &bytes, size);
}

}  // namespace json_block

// Quotes `text`, which must not lie in `out`, and escapes its quotes and backslashes. At a control character,
// or a byte from four_byte_lead up, it calls `put_escape(char* out, std::string_view& rest)`. That takes at
// least one byte off `rest`, writes at most sixteen, and returns their end.
template <typename PutEscape>
void write_json_string(Buffer& out, std::string_view text, PutEscape put_escape) {
  // Room is made as escapes come, since the worst case would take six times the size of a large value.
  char* next = out.reserve(text.size() + json_block::room + 1);
  const char* limit = out.data() + out.capacity() - json_block::room;
  *next++ = '"';
  while (!text.empty()) {
    if (next > limit) [[unlikely]] {
      out.end_at(next);
      next = out.reserve(text.size() + json_block::room);
      limit = out.data() + out.capacity() - json_block::room;
    }
    const json_block::Bits bits = json_block::first_of(text);
    const json_block::Bytes bytes = json_block::bytes_of(bits);
    json_block::store(next, bytes);
    // The zeros after a short text end the run too.
    const unsigned stops = json_block::places_of((bytes < ' ') | (bytes >= four_byte_lead));
    unsigned quotes = json_block::places_of((bytes == '"') | (bytes == '\\')) & ((stops & -stops) - 1);
    for (; quotes != 0; quotes &= quotes - 1) {
      const int place = std::countr_zero(quotes);
      next[place] = '\\';
      json_block::store(++next + place, json_block::bytes_of(bits >> 8 * place));
    }
    if (stops == 0) {
      next += json_block::size;
      text.remove_prefix(json_block::size);
      continue;
    }
    const auto run = static_cast<std::size_t>(std::countr_zero(stops));
    next += run;
    if (run == text.size()) break;
    std::string_view rest = text.substr(run);
    next = put_escape(next, rest);
    text = rest;
  }
  *next++ = '"';
  out.end_at(next);
}

}  // namespace tailrace
