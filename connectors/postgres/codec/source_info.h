#pragma once

#include "model/change.h"

namespace tailrace::postgres {

const SourceInfo& source_info();

}  // namespace tailrace::postgres
