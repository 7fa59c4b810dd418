#include "model/buffer.h"

#include <algorithm>
#include <cstdlib>
#include <new>
#include <tuple>

namespace tailrace {

void Buffer::Free::operator()(char* data) const {
  std::free(data);
}

void Buffer::grow(std::size_t bytes) {
  constexpr std::size_t capacity_min = 256;
  const std::size_t capacity = std::max({size_ + bytes, capacity_ + capacity_ / 2, capacity_min});
  // realloc moves large blocks without copying them, and leaves the new part untouched.
  auto* const grown = static_cast<char*>(std::realloc(data_.get(), capacity));
  if (grown == nullptr) throw std::bad_alloc();
  std::ignore = data_.release();
  data_.reset(grown);
  capacity_ = capacity;
}

}  // namespace tailrace
