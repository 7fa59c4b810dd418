#pragma once

#include <string>
#include <string_view>

namespace tailrace {

// For a digest that nobody can make two texts share, and that other programs can compute.
std::string sha256_hex(std::string_view bytes);

}  // namespace tailrace
