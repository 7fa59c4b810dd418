#pragma once

#include <vector>

#include "model/value.h"

namespace tailrace::postgres {

// A row as the server sends it: each Value is null, unchanged, or the type's text output.
using Cells = std::vector<Value>;

}  // namespace tailrace::postgres
