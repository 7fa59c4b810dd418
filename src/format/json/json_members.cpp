#include "format/json/json_members.h"

#include <nlohmann/json.hpp>

namespace tailrace::format {
namespace {

bool is_json_space(char c) {
  return c == ' ' || c == '\n' || c == '\t' || c == '\r';
}

// The place of the quote that closes the string opened at `opening`, or npos.
std::size_t string_end(std::string_view text, std::size_t opening) {
  for (std::size_t at = opening + 1; at < text.size(); ++at) {
    if (text[at] == '"') return at;
    if (text[at] == '\\') ++at;
  }
  return std::string_view::npos;
}

// The length of the value that `text` starts with, or 0.
std::size_t value_size(std::string_view text) {
  std::size_t depth = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '"') {
      at = string_end(text, at);
      if (at == std::string_view::npos) return 0;
      if (depth == 0) return at + 1;
    } else if (c == '{' || c == '[') {
      ++depth;
    } else if (c == '}' || c == ']') {
      if (depth == 0) return at;
      if (--depth == 0) return at + 1;
    } else if (depth == 0 && (c == ',' || is_json_space(c))) {
      return at;
    }
  }
  return 0;
}

}  // namespace

JsonMembers::JsonMembers(std::string_view object) : rest_(object), open_(take('{')) {}

bool JsonMembers::take(char expected) {
  while (!rest_.empty() && is_json_space(rest_.front())) rest_.remove_prefix(1);
  if (!rest_.starts_with(expected)) return false;
  rest_.remove_prefix(1);
  return true;
}

std::string_view JsonMembers::take_value() {
  while (!rest_.empty() && is_json_space(rest_.front())) rest_.remove_prefix(1);
  const std::string_view value = rest_.substr(0, value_size(rest_));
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
