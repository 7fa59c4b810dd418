#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "base/hash.h"

// The digests that stand for facts in a Fingerprint. They are stored, so they must never change.
namespace tailrace {

inline std::uint32_t short_hash(std::string_view text) {
  const std::uint64_t hash = fnv1a(text);
  return static_cast<std::uint32_t>(hash ^ hash >> 32U);
}

// For text that may hold a secret. The digest is so short that it confirms no guess at the text.
inline std::string blurred_hash(std::string_view text) {
  return fmt::format("{:05x}", fnv1a(text) % 1'000'003);
}

}  // namespace tailrace
