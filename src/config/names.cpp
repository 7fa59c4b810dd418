#include "config/names.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>

namespace tailrace::config {
namespace {

std::uint64_t fnv1a(std::string_view text) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char c : text) hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001b3;
  return hash;
}

}  // namespace

bool is_slot_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || c == '_';
}

bool is_topic_character(char c) {
  return is_slot_character(c) || (c >= 'A' && c <= 'Z') || c == '.' || c == '-';
}

std::string lower_case(std::string_view text) {
  std::string result(text);
  for (char& c : result) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return result;
}

std::string default_slot_name(std::string_view pipeline) {
  std::string name = "tailrace_" + lower_case(pipeline);
  std::ranges::replace_if(name, [](char c) { return !is_slot_character(c); }, '_');
  if (name.size() <= postgres_name_bytes_max) return name;
  const std::string suffix = fmt::format("_{:016x}", fnv1a(pipeline));
  return name.substr(0, postgres_name_bytes_max - suffix.size()) + suffix;
}

}  // namespace tailrace::config
