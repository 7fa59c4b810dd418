#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tailrace::cli {

// The program's arguments, with `help [COMMAND]` written as --help. Throws UsageError if they begin with a
// word that is no command.
std::vector<std::string> with_known_command(std::vector<std::string> arguments,
                                            const std::vector<std::string_view>& commands);

}  // namespace tailrace::cli
