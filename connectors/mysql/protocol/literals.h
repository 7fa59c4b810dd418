#pragma once

#include <string>
#include "mysql/protocol/events.h"

namespace tailrace::mysql {

// Returns the statement with `?` for each literal, and with no comments. The lengths and precisions of types
// stay, and so does the part of a versioned comment that the server executes. In doubt, a token is treated as
// a literal.
std::string without_literals(const QueryEvent& query);

}  // namespace tailrace::mysql
