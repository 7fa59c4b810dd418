#include <bit>
#include <cstring>

#include "format/encodings/json_text.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace tailrace::format {
namespace {

constexpr unsigned char four_byte_lead = 0xF0;
constexpr std::size_t escape_bytes_max = 12;

bool needs_escape(unsigned char byte) {
  return byte < 0x20 || byte == '"' || byte == '\\' || byte >= four_byte_lead;
}

// Whether any of eight bytes needs an escape.
bool any_needs_escape(std::uint64_t word) {
  constexpr std::uint64_t ones = 0x0101010101010101;
  const auto below = [](std::uint64_t bytes, std::uint64_t limit) { return (bytes - ones * limit) & ~bytes; };
  const std::uint64_t found = below(word, 0x20) | below(word ^ (ones * '"'), 1) |
                              below(word ^ (ones * '\\'), 1) | below(~word, 0x100 - four_byte_lead);
  return (found & (ones * 0x80)) != 0;
}

// Copies up to the first byte that needs an escape, and returns how many came before it. May write as many
// bytes as `text` has.
std::size_t copy_plain(std::string_view text, char* out) {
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
    if (any_needs_escape(word)) break;
    std::memcpy(out + done, &word, sizeof word);
  }
  for (; done < text.size() && !needs_escape(text[done]); ++done) out[done] = text[done];
  return done;
}

char* put_code_unit(char* out, unsigned unit) {
  constexpr std::string_view digits = "0123456789ABCDEF";
  *out++ = '\\';
  *out++ = 'u';
  for (const unsigned shift : {12U, 8U, 4U, 0U}) *out++ = digits[(unit >> shift) & 0xFU];
  return out;
}

char short_escape(char c) {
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

// Takes the first character off `text`, and writes its escape.
char* put_escape(char* out, std::string_view& text) {
  const auto first = static_cast<unsigned char>(text[0]);
  if (first >= four_byte_lead && text.size() >= 4) {
    unsigned code_point = first & 0x07U;
    for (const char next : text.substr(1, 3))
      code_point = code_point << 6U | (static_cast<unsigned char>(next) & 0x3FU);
    text.remove_prefix(4);
    const unsigned offset = code_point - 0x10000;
    return put_code_unit(put_code_unit(out, 0xD800 | ((offset >> 10U) & 0x3FFU)), 0xDC00 | (offset & 0x3FFU));
  }
  const char letter = short_escape(text[0]);
  text.remove_prefix(1);
  if (letter == 0) return put_code_unit(out, first);
  *out++ = '\\';
  *out++ = letter;
  return out;
}

}  // namespace

void write_string(Buffer& out, std::string_view text) {
  // Room for one escape at a time: the worst case would reserve six times a large value.
  char* next = out.reserve(text.size() + escape_bytes_max + 2);
  *next++ = '"';
  while (true) {
    const std::size_t plain = copy_plain(text, next);
    next += plain;
    text.remove_prefix(plain);
    if (text.empty()) break;
    out.end_at(put_escape(next, text));
    next = out.reserve(text.size() + escape_bytes_max + 1);
  }
  *next++ = '"';
  out.end_at(next);
}

void write_base64(Buffer& out, std::string_view bytes) {
  constexpr std::string_view alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  char* next = out.reserve((bytes.size() + 2) / 3 * 4 + 2);
  const auto put_group = [&](unsigned char first, unsigned char second, unsigned char third) {
    const unsigned group = unsigned{first} << 16U | unsigned{second} << 8U | third;
    next[0] = alphabet[group >> 18U];
    next[1] = alphabet[(group >> 12U) & 0x3FU];
    next[2] = alphabet[(group >> 6U) & 0x3FU];
    next[3] = alphabet[group & 0x3FU];
    next += 4;
  };
  *next++ = '"';
  for (; bytes.size() >= 3; bytes.remove_prefix(3)) put_group(bytes[0], bytes[1], bytes[2]);
  if (!bytes.empty()) {
    put_group(bytes[0], bytes.size() == 2 ? bytes[1] : '\0', 0);
    next[-1] = '=';
    if (bytes.size() == 1) next[-2] = '=';
  }
  *next++ = '"';
  out.end_at(next);
}

std::string json_string(std::string_view text) {
  Buffer out;
  write_string(out, text);
  return std::string(out.view());
}

}  // namespace tailrace::format
