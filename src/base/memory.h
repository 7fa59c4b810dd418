#pragma once

namespace tailrace {

// Has the allocator keep what is freed. Every byte of a record passes through blocks of a megabyte, and
// giving them back to the system only to fault them in again takes a third of the process's time. Call it
// before any thread starts.
void keep_freed_memory();

// Gives freed memory back to the system. Call it when the pipeline is idle.
void release_freed_memory();

}  // namespace tailrace
