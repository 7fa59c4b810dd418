#include "mysql/codec/values/mariadb_values.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/byte_reader.h"
#include "mysql/protocol/compression.h"

namespace tailrace::mysql {
namespace {

template <std::size_t Size>
std::array<std::uint8_t, Size> zero_padded(std::string_view bytes) {
  if (bytes.size() > Size) throw Malformed("a value is longer than its column");
  std::array<std::uint8_t, Size> padded{};
  std::ranges::copy(bytes, padded.begin());
  return padded;
}

char* put_dotted_quad(char* out, const std::uint8_t* bytes) {
  return fmt::format_to(out, "{}.{}.{}.{}", bytes[0], bytes[1], bytes[2], bytes[3]);
}

}  // namespace

std::string_view uuid_text(std::string_view bytes, Arena& arena) {
  const auto padded = zero_padded<16>(bytes);
  char* const start = arena.allocate(36);
  char* out = start;
  for (std::size_t i = 0; i < padded.size(); ++i) {
    if (i == 4 || i == 6 || i == 8 || i == 10) *out++ = '-';
    *out++ = "0123456789abcdef"[padded[i] >> 4U];
    *out++ = "0123456789abcdef"[padded[i] & 15U];
  }
  return {start, out};
}

std::string_view inet4_text(std::string_view bytes, Arena& arena) {
  char* const start = arena.allocate(sizeof "255.255.255.255");
  return {start, put_dotted_quad(start, zero_padded<4>(bytes).data())};
}

// Unlike inet_ntop, the server shortens a single zero group too.
std::string_view inet6_text(std::string_view bytes, Arena& arena) {
  const auto padded = zero_padded<16>(bytes);
  const auto group = [&](std::size_t index) { return padded[2 * index] * 256U + padded[2 * index + 1]; };
  std::size_t gap_start = 8;
  std::size_t gap_size = 0;
  for (std::size_t i = 0, run = 0; i < 8; ++i) {
    run = group(i) == 0 ? run + 1 : 0;
    if (run <= gap_size) continue;
    gap_size = run;
    gap_start = i + 1 - run;
  }
  const bool holds_inet4 = gap_start == 0 && (gap_size == 6 || (gap_size == 5 && group(5) == 0xFFFF));

  char* const start = arena.allocate(sizeof "ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff");
  char* out = start;
  for (std::size_t i = 0; i < 8; ++i) {
    if (i == gap_start) {
      out = std::fill_n(out, i == 0 ? 2 : 1, ':');
      i += gap_size - 1;
    } else if (i == 6 && holds_inet4) {
      return {start, put_dotted_quad(out, &padded[12])};
    } else {
      out = fmt::format_to(out, "{:x}{}", group(i), i < 7 ? ":" : "");
    }
  }
  return {start, out};
}

// The first byte has the method in its upper half, a bit for deflate without zlib's frame, and the size of
// the original length.
std::string_view uncompressed_column(std::string_view bytes, Arena& arena) {
  if (bytes.empty()) return bytes;
  ByteReader reader(bytes);
  const unsigned header = reader.take_byte();
  if (header >> 4U == 0) return reader.rest();
  if (header >> 4U != 8 || (header & 7U) > 4) throw Malformed("a column is compressed in an unknown way");
  const auto size = reader.take_big_endian<std::uint32_t>(header & 7U);
  return inflate_exactly(reader.rest(), (header & 8U) != 0 ? Deflated::bare : Deflated::with_frame, size,
                         [&] { return arena.allocate(size); });
}

}  // namespace tailrace::mysql
