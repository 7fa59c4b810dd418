#pragma once

#include <span>

#include "postgres/protocol/cells.h"

namespace tailrace::postgres {

// Splits one line of COPY's text format, undoing its escapes in place. The cells point into `line`.
// Throws Malformed unless there are `column_count` of them.
void split_copy_line(std::span<char> line, std::size_t column_count, Cells& cells);

}  // namespace tailrace::postgres
