#include "config/names.h"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "base/hash.h"
#include "base/text.h"

namespace tailrace::config {

bool is_slot_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || c == '_';
}

bool is_topic_character(char c) {
  return is_slot_character(c) || (c >= 'A' && c <= 'Z') || c == '.' || c == '-';
}

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::vector<std::size_t>> edits(from.size() + 1, std::vector<std::size_t>(to.size() + 1));
  for (std::size_t i = 0; i <= from.size(); ++i) {
    for (std::size_t j = 0; j <= to.size(); ++j) {
      std::size_t& least = edits[i][j] = i + j;
      if (i == 0 || j == 0) continue;
      least = std::min({edits[i - 1][j - 1] + (from[i - 1] == to[j - 1] ? 0 : 1), edits[i - 1][j] + 1,
                        edits[i][j - 1] + 1});
      if (i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1])
        least = std::min(least, edits[i - 2][j - 2] + 1);
    }
  }
  return edits.back().back();
}

std::optional<std::string_view> nearest_name(std::string_view given,
                                             const std::vector<std::string_view>& names) {
  const std::string lower = lower_case(given.substr(0, 64));
  const auto distance = [&](std::string_view name) {
    const std::size_t edits = edit_distance(lower, name);
    const bool share_start = lower.size() > 1 && (lower.starts_with(name) || name.starts_with(lower));
    return share_start ? std::min<std::size_t>(edits, 2) : edits;
  };
  const std::string_view nearest = std::ranges::min(names, {}, distance);
  if (distance(nearest) > std::max<std::size_t>(2, nearest.size() / 2)) return std::nullopt;
  return nearest;
}

std::string default_slot_name(std::string_view pipeline) {
  std::string name = "tailrace_" + lower_case(pipeline);
  std::ranges::replace_if(name, [](char c) { return !is_slot_character(c); }, '_');
  if (name.size() <= postgres_name_bytes_max) return name;
  const std::string suffix = fmt::format("_{:016x}", fnv1a(pipeline));
  return name.substr(0, postgres_name_bytes_max - suffix.size()) + suffix;
}

}  // namespace tailrace::config
