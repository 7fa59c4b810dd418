#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "model/arena.h"

namespace tailrace::postgres::codec {

struct ArrayItems {
  enum class Outcome : std::uint8_t { split, multidimensional, malformed };

  Outcome outcome = Outcome::split;
  std::span<Value> items;  // Each is null or text, and may point into the array's text and the arena.
};

// Takes apart the text of an array with at most one dimension. Its lower bound is dropped.
ArrayItems split_array(std::string_view text, char delimiter, Arena& arena);

}  // namespace tailrace::postgres::codec
