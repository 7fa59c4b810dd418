#pragma once

#include "format/encoder.h"
#include "format/layouts/context.h"

namespace tailrace::format {

// Appends the JSON that docs/bad-records.md describes. It is JSON under every format, and at most 32 KiB.
void write_dead_letter(Buffer& out, const DeadLetter& letter, const Context& context);

}  // namespace tailrace::format
