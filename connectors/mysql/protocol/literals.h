#pragma once

#include <string>
#include "mysql/protocol/events.h"

namespace tailrace::mysql {

// The statement with `?` for each literal, and with no comments. The lengths and precisions of types stay,
// and so does what the server executes of a versioned comment. What may be a literal is taken for one.
std::string without_literals(const QueryEvent& query);

}  // namespace tailrace::mysql
