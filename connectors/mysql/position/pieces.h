#pragma once

#include <algorithm>
#include <string_view>
#include <vector>
#include "base/text.h"

namespace tailrace::mysql {

// What lies between the separators, with no white space around it. Empty pieces are left out.
inline std::vector<std::string_view> pieces_of(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  while (!text.empty()) {
    const std::size_t size = std::min(text.find(separator), text.size());
    const std::string_view piece = trimmed(text.substr(0, size));
    if (!piece.empty()) pieces.push_back(piece);
    text.remove_prefix(std::min(size + 1, text.size()));
  }
  return pieces;
}

}  // namespace tailrace::mysql
