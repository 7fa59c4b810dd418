#pragma once

#include <string_view>

namespace tailrace {

std::string_view version();

}  // namespace tailrace
