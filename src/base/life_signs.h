#pragma once

#include <atomic>
#include <cstdint>

namespace tailrace {

// While one exists, its thread raises `count` whenever it looks at a stop token, as every wait does.
class LifeSigns {
 public:
  explicit LifeSigns(std::atomic<std::uint64_t>& count);
  LifeSigns(const LifeSigns&) = delete;
  LifeSigns& operator=(const LifeSigns&) = delete;
  ~LifeSigns();
};

// For a wait that has no stop token.
void show_life();

}  // namespace tailrace
