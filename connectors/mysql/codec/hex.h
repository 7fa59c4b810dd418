#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace tailrace::mysql {

std::string to_hex(std::string_view bytes);

// Nothing unless all of `digits` is pairs of hexadecimal digits.
std::optional<std::string> from_hex(std::string_view digits);

}  // namespace tailrace::mysql
