#include "state/stored_json.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

namespace tailrace {

// The depth is checked by hand, since the library's callback for that takes time in the square of a list's
// length.
nlohmann::json parse_stored_json(std::string_view text) {
  std::int64_t depth = 0;
  bool in_string = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    // The library would take it for the end of the text.
    if (c == '\0') reject_stored_json("it holds a zero byte");
    if (c == '"') in_string = !in_string;
    if (in_string) {
      if (c == '\\') ++at;
    } else if (c == '[' || c == '{') {
      if (++depth > stored_depth_max) reject_stored_json("it is nested too deeply");
    } else if (c == ']' || c == '}') {
      --depth;
    }
  }
  return nlohmann::json::parse(text);
}

std::int64_t signed_at(const nlohmann::json& object, const char* name) {
  const nlohmann::json& value = object.at(name);
  if (!value.is_number_integer() ||
      (value.is_number_unsigned() && !std::in_range<std::int64_t>(value.get<std::uint64_t>())))
    reject_stored_json(std::string("its ") + name + " is not a whole number of 64 bits");
  return value.get<std::int64_t>();
}

std::uint64_t unsigned_at(const nlohmann::json& object, const char* name) {
  const nlohmann::json& value = object.at(name);
  if (!value.is_number_unsigned())
    reject_stored_json(std::string("its ") + name + " is not a whole number from 0 up");
  return value.get<std::uint64_t>();
}

void reject_stored_json(const std::string& why) {
  throw nlohmann::json::other_error::create(500, why, nullptr);
}

std::string describe_damage(const std::exception& error) {
  constexpr std::size_t shown_bytes_max = 200;
  std::string_view reason = error.what();
  reason.remove_prefix(reason.find(' ') + 1);  // Drops the library's error code.
  std::string line(reason.substr(0, shown_bytes_max));
  std::ranges::replace_if(line, [](char c) { return c < ' ' || c > '~'; }, '?');
  return line;
}

}  // namespace tailrace
