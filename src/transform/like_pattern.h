#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace tailrace {

// The pattern of SQL's LIKE, for UTF-8: % is any text, _ is one character, and a backslash makes the next
// character stand for itself. Case counts. A match takes at most the product of the two lengths.
class LikePattern {
 public:
  // Returns nothing if it ends with a lone backslash.
  static std::optional<LikePattern> parse(std::string_view text);

  bool matches(std::string_view text) const;

 private:
  struct Step {
    enum class Kind : std::uint8_t { byte, character, any_text };

    Kind kind = Kind::byte;
    char byte = 0;
  };

  std::vector<Step> steps_;
};

}  // namespace tailrace
