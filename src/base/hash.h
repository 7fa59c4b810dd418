#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>

namespace tailrace {

// Wide enough to stand for the bytes themselves. Never stored.
struct Hash128 {
  std::uint64_t high = 0;
  std::uint64_t low = 0;

  auto operator<=>(const Hash128&) const = default;

  struct Hasher {
    std::size_t operator()(const Hash128& hash) const noexcept { return hash.low; }
  };
};

Hash128 hash128(std::string_view bytes);
std::uint64_t hash64(std::string_view bytes, std::uint64_t seed = 0);

// 64-bit FNV-1a. Its results are in slot names and in the stored state, so they must never change.
std::uint64_t fnv1a(std::string_view bytes);

// 16 hexadecimal digits.
std::string random_id();

}  // namespace tailrace
