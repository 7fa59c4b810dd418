#pragma once

#include <string_view>

#include "model/arena.h"

namespace tailrace::mysql {

// Applies the `changes` of a partial update to the binary `document`, and returns the result as text. Throws
// Malformed if either cannot be read, or if the changes do not fit the document.
Value patched_json_text(std::string_view document, std::string_view changes, Arena& arena);

}  // namespace tailrace::mysql
