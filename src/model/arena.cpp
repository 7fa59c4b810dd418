#include "model/arena.h"

#include <algorithm>
#include <memory>

namespace tailrace {
namespace {

#ifdef TAILRACE_ADDRESS_SANITIZER
// Each allocation gets a block of its own, which reset() frees, so that an overrun or a stale view shows.
constexpr std::size_t block_bytes_min = 1;
constexpr std::size_t kept_bytes_max = 1;
#else
constexpr std::size_t block_bytes_min = std::size_t{16} << 10U;
constexpr std::size_t kept_bytes_max = std::size_t{1} << 20U;
#endif

}  // namespace

std::span<Value> Arena::values(std::size_t count) {
  auto* const start = reinterpret_cast<Value*>(allocate(count * sizeof(Value)));
  std::uninitialized_default_construct_n(start, count);
  return {start, count};
}

std::string_view Arena::copy(std::string_view text) {
  char* const start = allocate(text.size());
  text.copy(start, text.size());
  return {start, text.size()};
}

void Arena::reset() {
  if (blocks_.empty()) return;
  if (blocks_.back().size() > kept_bytes_max) {
    *this = {};
    return;
  }
  blocks_.erase(blocks_.begin(), blocks_.end() - 1);
  next_ = blocks_.back().data();
  left_ = blocks_.back().size();
}

void Arena::grow(std::size_t size) {
  const std::size_t doubled = blocks_.empty() ? block_bytes_min : blocks_.back().size() * 2;
  blocks_.emplace_back(std::max(size, std::min(doubled, kept_bytes_max)));
  next_ = blocks_.back().data();
  left_ = blocks_.back().size();
}

}  // namespace tailrace
