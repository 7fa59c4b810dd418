#pragma once

#include <string_view>

#include "model/arena.h"

namespace tailrace::mysql {

// The text of the binary `document` once the `changes` of a partial update are made. Throws Malformed, also
// if they do not fit the document.
Value patched_json_text(std::string_view document, std::string_view changes, Arena& arena);

}  // namespace tailrace::mysql
