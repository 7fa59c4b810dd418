#include "base/memory.h"

#include <malloc.h>

namespace tailrace {

// NOLINTBEGIN(concurrency-mt-unsafe): no thread has started.
void keep_freed_memory() {
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 128 << 20);
  // Blocks are made on one thread and freed on another, and each pool would keep its own.
  mallopt(M_ARENA_MAX, 2);
}
// NOLINTEND(concurrency-mt-unsafe)

void release_freed_memory() {
  malloc_trim(0);
}

}  // namespace tailrace
