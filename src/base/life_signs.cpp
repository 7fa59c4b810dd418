#include "base/life_signs.h"

namespace tailrace {
namespace {

thread_local std::atomic<std::uint64_t>* life_signs = nullptr;

}  // namespace

LifeSigns::LifeSigns(std::atomic<std::uint64_t>& count) {
  life_signs = &count;
}

LifeSigns::~LifeSigns() {
  life_signs = nullptr;
}

void show_life() {
  if (life_signs != nullptr)
    life_signs->store(life_signs->load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
}

}  // namespace tailrace
