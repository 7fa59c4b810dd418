#include "base/text.h"

#include <fmt/core.h>
#include <openssl/evp.h>
#include <unistr.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

namespace tailrace {
namespace {

const std::uint8_t* unsigned_bytes(std::string_view text) {
  return reinterpret_cast<const std::uint8_t*>(text.data());
}

std::uint8_t* unsigned_bytes_at(char* out) {
  return reinterpret_cast<std::uint8_t*>(out);
}

}  // namespace

std::string printable(std::string_view text) {
  std::string result;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte < 0x20 || byte == 0x7f) {
      result += fmt::format("\\x{:02x}", byte);
    } else {
      result += c;
    }
  }
  return result;
}

std::string describe_bytes(std::uint64_t bytes) {
  if (bytes < 1024) return fmt::format("{} B", bytes);
  constexpr std::array units{"KiB", "MiB", "GiB", "TiB"};
  double amount = static_cast<double>(bytes) / 1024;
  std::size_t unit = 0;
  for (; amount >= 1024 && unit + 1 < units.size(); ++unit) amount /= 1024;
  return fmt::format("{:.1f} {}", amount, units.at(unit));
}

std::string describe_seconds(double seconds) {
  const std::int64_t whole = std::llround(seconds);
  if (whole < 60) return fmt::format("{} s", whole);
  if (whole < 3600) return fmt::format("{} min {} s", whole / 60, whole % 60);
  return fmt::format("{} h {} min", whole / 3600, whole % 3600 / 60);
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  const std::size_t first = text.find_first_not_of(blanks);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

std::string lower_case(std::string_view text) {
  std::string result(text);
  for (char& c : result) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return result;
}

std::string join(std::span<const std::string> parts, std::string_view separator) {
  std::string result;
  for (const std::string& part : parts) {
    if (&part != parts.data()) result += separator;
    result += part;
  }
  return result;
}

std::vector<std::string_view> split_trimmed(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  while (!text.empty()) {
    const std::size_t size = std::min(text.find(separator), text.size());
    if (const std::string_view piece = trimmed(text.substr(0, size)); !piece.empty()) pieces.push_back(piece);
    text.remove_prefix(std::min(size + 1, text.size()));
  }
  return pieces;
}

std::string to_lower_hex(std::string_view bytes) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string hex;
  hex.reserve(2 * bytes.size());
  for (const char c : bytes) {
    hex += digits[static_cast<unsigned char>(c) >> 4U];
    hex += digits[static_cast<unsigned char>(c) & 15U];
  }
  return hex;
}

std::optional<std::string> from_hex(std::string_view digits) {
  if (digits.size() % 2 != 0) return std::nullopt;
  std::string bytes;
  for (; !digits.empty(); digits.remove_prefix(2)) {
    const auto byte = parse_integer<std::uint8_t>(digits.substr(0, 2), 16);
    if (!byte) return std::nullopt;
    bytes += static_cast<char>(*byte);
  }
  return bytes;
}

std::string to_base64(std::string_view bytes) {
  std::string text(base64_room(bytes.size()), '\0');
  text.resize(put_base64(text.data(), bytes) - text.data());
  return text;
}

std::optional<std::string> from_base64(std::string_view text) {
  // OpenSSL reads only the standard alphabet in whole groups, and decodes the padding as zero bytes.
  std::string padded(text.substr(0, text.find_last_not_of('=') + 1));
  if (padded.size() % 4 == 1 || padded.find_first_of("= \t\r\n") != std::string::npos) return std::nullopt;
  const std::size_t size = padded.size() * 3 / 4;
  std::ranges::replace(padded, '-', '+');
  std::ranges::replace(padded, '_', '/');
  padded.resize((padded.size() + 3) / 4 * 4, '=');
  std::string bytes(padded.size(), '\0');
  if (EVP_DecodeBlock(unsigned_bytes_at(bytes.data()), unsigned_bytes(padded),
                      static_cast<int>(padded.size())) < 0)
    return std::nullopt;
  bytes.resize(size);
  return bytes;
}

char* put_base64(char* out, std::string_view bytes) {
  // OpenSSL counts in int, and a value that MySQL decompresses can be too large for that.
  constexpr std::size_t piece_bytes = 3U << 20U;
  while (!bytes.empty()) {
    const std::size_t size = std::min(bytes.size(), piece_bytes);
    out += EVP_EncodeBlock(unsigned_bytes_at(out), unsigned_bytes(bytes), static_cast<int>(size));
    bytes.remove_prefix(size);
  }
  return out;
}

bool is_utf8(std::string_view text) {
  // This runs for every text value, and most are ASCII, so leading ASCII is skipped eight bytes at a time.
  // For 100 bytes of ASCII that takes 8 ns, and u8_check() alone 54 ns (CPU time of a loop over one string,
  // best of five, GCC 12 at -O2, AMD EPYC).
  for (std::uint64_t word = 0; text.size() >= sizeof word; text.remove_prefix(sizeof word)) {
    std::memcpy(&word, text.data(), sizeof word);
    if ((word & 0x8080808080808080) != 0) break;
  }
  while (!text.empty() && static_cast<unsigned char>(text.front()) < 0x80) text.remove_prefix(1);
  return text.empty() || u8_check(unsigned_bytes(text), text.size()) == nullptr;
}

std::string_view utf8_prefix(std::string_view text, std::size_t bytes_max) {
  text = text.substr(0, bytes_max);
  const std::uint8_t* invalid = u8_check(unsigned_bytes(text), text.size());
  return invalid == nullptr ? text : text.substr(0, invalid - unsigned_bytes(text));
}

std::optional<char32_t> take_code_point(std::string_view& text) {
  ucs4_t point = 0;
  const int size = u8_mbtoucr(&point, unsigned_bytes(text), text.size());
  text.remove_prefix(std::max(size, 1));
  return size > 0 ? std::optional<char32_t>(point) : std::nullopt;
}

char* put_code_point(char* out, char32_t point) {
  return out + std::max(u8_uctomb(unsigned_bytes_at(out), point, 4), 0);
}

std::u16string to_utf16(std::string_view text) {
  std::u16string units;
  while (!text.empty()) {
    std::array<std::uint16_t, 2> pair{};
    const int count = u16_uctomb(pair.data(), take_code_point(text).value_or(U'\uFFFD'), 2);
    units.append(pair.begin(), pair.begin() + count);
  }
  return units;
}

std::optional<std::string> from_utf16(std::u16string_view units) {
  const std::vector<std::uint16_t> numbers(units.begin(), units.end());
  // No unit takes more than three bytes, so libunistring writes into `text` and allocates nothing.
  std::string text(3 * units.size(), '\0');
  std::size_t size = text.size();
  if (u16_to_u8(numbers.data(), numbers.size(), unsigned_bytes_at(text.data()), &size) == nullptr)
    return std::nullopt;
  text.resize(size);
  return text;
}

}  // namespace tailrace
