#include "model/json_string.h"

#include <gtest/gtest.h>

#include <random>
#include <string>
#include <vector>

namespace tailrace {
namespace {

constexpr std::string_view longest_escape = "<---- escape --";

char* put_longest_escape(char* out, std::string_view& rest) {
  out += longest_escape.copy(out, longest_escape.size());
  *out = rest.front();
  rest.remove_prefix(1);
  return out + 1;
}

std::string escaped_bytewise(std::string_view text) {
  std::string escaped = "\"";
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte < 0x20 || byte >= 0xF0) escaped += longest_escape;
    if (c == '"' || c == '\\') escaped += '\\';
    escaped += c;
  }
  return escaped + '"';
}

TEST(JsonStringBlocks, AnyBytesOfAnyLengthAreWrittenAsOneByOne) {
  std::mt19937 random(1);
  for (unsigned round = 0; round < 20'000; ++round) {
    // It has no spare bytes, so that a sanitizer sees a read past its end.
    std::vector<char> text(random() % (round % 50 == 0 ? 2000 : 50));
    const unsigned quote_odds = 1U << random() % 7;
    const unsigned any_byte_odds = 1U << random() % 7;
    for (char& c : text) {
      c = static_cast<char>(random() % any_byte_odds == 0 ? random() : 'a' + random() % 26);
      if (random() % quote_odds == 0) c = random() % 2 == 0 ? '"' : '\\';
    }
    const std::string earlier(random() % 300, '#');
    Buffer out;
    out.append(earlier);
    write_json_string(out, {text.data(), text.size()}, put_longest_escape);
    ASSERT_LE(out.size(), out.capacity());
    ASSERT_EQ(out.view(), earlier + escaped_bytewise({text.data(), text.size()})) << round;
  }
}

TEST(JsonStringBlocks, MatchesAreGatheredAlikeWithoutSse2) {
  for (unsigned places = 0; places < 1U << json_block::size; ++places) {
    json_block::Bytes matches{};
    for (unsigned i = 0; i < json_block::size; ++i) matches[i] = (places >> i & 1U) != 0 ? 0xFF : 0;
    ASSERT_EQ(json_block::gather_matches(std::bit_cast<json_block::Words>(matches)), places);
    ASSERT_EQ(json_block::places_of(matches), places);
  }
}

}  // namespace
}  // namespace tailrace
