#include "format/json/json_members.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <nlohmann/json.hpp>

namespace tailrace::format {
namespace {

bool is_json_space(char c) {
  return c == ' ' || c == '\n' || c == '\t' || c == '\r';
}

// Sixteen bytes, which the compiler compares at once. A comparison sets all the bits of each byte that
// matches.
using Block = signed char __attribute__((vector_size(16)));

Block block_at(std::string_view text, std::size_t at) {
  Block block;
  std::memcpy(&block, &text[at], sizeof block);
  return block;
}

bool has_match(Block matches) {
  const auto halves = std::bit_cast<std::array<std::uint64_t, 2>>(matches);
  return (halves[0] | halves[1]) != 0;
}

bool has_odd_matches(Block matches) {
  const auto halves = std::bit_cast<std::array<std::uint64_t, 2>>(matches & 1);
  return __builtin_parityll(halves[0] ^ halves[1]) != 0;
}

// The length of the string, object or array that `text` starts with, or 0.
std::size_t enclosed_size(std::string_view text) {
  const bool is_string = text.front() == '"';
  bool in_string = is_string;
  std::size_t depth = is_string ? 0 : 1;
  for (std::size_t at = 1; at < text.size();) {
    // A block with no backslash and no possible end matters only by the number of its quotes.
    for (; at + sizeof(Block) <= text.size(); at += sizeof(Block)) {
      const Block block = block_at(text, at);
      const Block braces = block | ('{' - '[');  // Square brackets become curly ones.
      const Block quotes = block == '"';
      if (has_match((block == '\\') | (is_string ? quotes : (braces == '{') | (braces == '}')))) break;
      in_string = in_string != has_odd_matches(quotes);
    }
    for (const std::size_t end = std::min(at + sizeof(Block), text.size()); at < end; ++at) {
      const char c = text[at];
      if (c == '"') {
        if (is_string) return at + 1;
        in_string = !in_string;
      } else if (in_string) {
        if (c == '\\') ++at;
      } else if (c == '{' || c == '[') {
        ++depth;
      } else if ((c == '}' || c == ']') && --depth == 0) {
        return at + 1;
      }
    }
  }
  return 0;
}

}  // namespace

std::string_view first_value(std::string_view text) {
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c >= '0' && c <= '9') continue;
    if (c == '"' || c == '{' || c == '[') {
      const std::size_t size = enclosed_size(text.substr(at));
      return text.substr(0, size == 0 ? 0 : at + size);
    }
    if (c == ',' || c == '}' || c == ']' || is_json_space(c)) return text.substr(0, at);
  }
  return {};
}

JsonMembers::JsonMembers(std::string_view object) : rest_(object), open_(take('{')) {}

bool JsonMembers::take(char expected) {
  while (!rest_.empty() && is_json_space(rest_.front())) rest_.remove_prefix(1);
  if (!rest_.starts_with(expected)) return false;
  rest_.remove_prefix(1);
  return true;
}

std::string_view JsonMembers::take_value() {
  while (!rest_.empty() && is_json_space(rest_.front())) rest_.remove_prefix(1);
  const std::string_view value = first_value(rest_);
  rest_.remove_prefix(value.size());
  return value;
}

std::optional<JsonMembers::Member> JsonMembers::next() {
  if (!open_) return std::nullopt;
  open_ = false;
  reached_end_ = take('}');
  if (reached_end_) return std::nullopt;
  Member member{.name = take_value()};
  if (!member.name.starts_with('"') || !take(':')) return std::nullopt;
  member.value = take_value();
  if (member.value.empty()) return std::nullopt;
  take(',');
  open_ = true;
  return member;
}

std::optional<std::string> name_text(std::string_view quoted) {
  const nlohmann::json name = nlohmann::json::parse(quoted, nullptr, false);
  return name.is_string() ? std::optional(name.get<std::string>()) : std::nullopt;
}

std::optional<std::string_view> member_of(std::string_view object, std::string_view name) {
  JsonMembers members(object);
  while (const auto member = members.next()) {
    if (member->name.substr(1, member->name.size() - 2) == name) return member->value;
  }
  return std::nullopt;
}

}  // namespace tailrace::format
