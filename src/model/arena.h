#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "model/value.h"

namespace tailrace {

// Scratch memory for the values of one row. Nothing moves, and all of it is given back by reset(), so that
// rows of a usual size cost no allocation.
class Arena {
 public:
  // Room for `size` bytes, with any content.
  char* allocate(std::size_t size) {
    size = (size + alignof(Value) - 1) & ~(alignof(Value) - 1);
    if (size > left_ || next_ == nullptr) grow(size);
    char* const start = next_;
    next_ += size;
    left_ -= size;
    return start;
  }

  // `count` nulls.
  std::span<Value> values(std::size_t count);

  std::string_view copy(std::string_view text);

  void reset();

 private:
  void grow(std::size_t size);

  std::vector<std::vector<char>> blocks_;
  char* next_ = nullptr;
  std::size_t left_ = 0;
};

}  // namespace tailrace
