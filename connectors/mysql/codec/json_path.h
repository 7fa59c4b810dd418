#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tailrace::mysql {

// A step into an object or an array.
struct JsonStep {
  std::optional<std::string> key;
  std::uint32_t index = 0;
  bool from_end = false;  // Index 0 is then the last item.
};

// A path to one value, as the server prints it: $.a."b c"[2][last-1]. Throws Malformed.
std::vector<JsonStep> parse_json_path(std::string_view text);

}  // namespace tailrace::mysql
