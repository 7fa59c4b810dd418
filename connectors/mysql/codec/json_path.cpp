#include "mysql/codec/json_path.h"

#include <algorithm>

#include "base/byte_reader.h"
#include "base/text.h"
#include "mysql/codec/binary_json.h"

namespace tailrace::mysql {
namespace {

[[noreturn]] void reject_path() {
  throw Malformed("a partial JSON update has a wrong path");
}

// The server escapes only quotes, backslashes and control characters.
char take_key_escape(ByteReader& reader) {
  const char letter = reader.take_char();
  if (letter == 'u') {
    const auto code = parse_integer<std::uint8_t>(reader.take(4), 16);
    if (!code || *code >= 0x80) reject_path();
    return static_cast<char>(*code);
  }
  const std::size_t known = std::string_view("\"\\bfnrt").find(letter);
  if (known == std::string_view::npos) reject_path();
  return "\"\\\b\f\n\r\t"[known];
}

std::string take_key(ByteReader& reader) {
  if (!reader.rest().starts_with('"'))
    return std::string(reader.take(std::min(reader.rest().find_first_of(".["), reader.rest().size())));
  reader.take(1);
  std::string key;
  for (char c = reader.take_char(); c != '"'; c = reader.take_char())
    key += c == '\\' ? take_key_escape(reader) : c;
  return key;
}

JsonStep take_array_step(ByteReader& reader) {
  std::string_view text = reader.take(reader.rest().find(']'));
  reader.take(1);
  if (text == "last") return {.from_end = true};
  const bool from_end = text.starts_with("last-");
  if (from_end) text.remove_prefix(5);
  const auto index = parse_integer<std::uint32_t>(text);
  if (!index) reject_path();
  return {.index = *index, .from_end = from_end};
}

}  // namespace

std::vector<JsonStep> parse_json_path(std::string_view text) {
  ByteReader reader(text);
  if (reader.take_char() != '$') reject_path();
  std::vector<JsonStep> steps;
  while (!reader.at_end()) {
    const char mark = reader.take_char();
    if ((mark != '.' && mark != '[') || steps.size() == json_depth_max) reject_path();
    steps.push_back(mark == '.' ? JsonStep{.key = take_key(reader)} : take_array_step(reader));
  }
  return steps;
}

}  // namespace tailrace::mysql
