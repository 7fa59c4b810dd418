#include "cli/command_names.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "base/error.h"
#include "base/text.h"
#include "config/names.h"
#include "config/yaml/document.h"

namespace tailrace::cli {
namespace {

[[noreturn]] void refuse_command(const std::string& word, std::vector<std::string_view> commands) {
  const std::string all = join(std::vector<std::string>(commands.begin(), commands.end()), ", ");
  if (word.ends_with(".yaml") || word.ends_with(".yml")) {
    throw UsageError(fmt::format("\"{}\" is a file, and a command must come first", printable(word)),
                     fmt::format("write `tailrace run {}`, or another of: {}", printable(word), all));
  }
  // Anything but a plain word may be a URL with a password.
  const std::string cause = config::is_plain_word(word) ? fmt::format("there is no command \"{}\"", word)
                                                        : "the first argument is not a command";
  commands.emplace_back("help");
  const std::optional<std::string_view> nearest = config::nearest_name(word, commands);
  throw UsageError(
      cause,
      (nearest ? fmt::format("did you mean \"{}\"? The commands are: ", *nearest) : "use one of: ") + all);
}

}  // namespace

std::vector<std::string> with_known_command(std::vector<std::string> arguments,
                                            const std::vector<std::string_view>& commands) {
  const bool asks_help = !arguments.empty() && arguments.front() == "help";
  const auto word = std::find_if(arguments.begin() + (asks_help ? 1 : 0), arguments.end(),
                                 [](const std::string& argument) { return !argument.starts_with('-'); });
  if (word == arguments.end() || (asks_help && *word == "help"))
    return asks_help ? std::vector<std::string>{"--help"} : arguments;
  const bool is_command = std::ranges::count(commands, *word) > 0;
  // After an option, the word may be that option's value.
  if (!is_command && (asks_help || word == arguments.begin())) refuse_command(*word, commands);
  return asks_help ? std::vector<std::string>{*word, "--help"} : arguments;
}

}  // namespace tailrace::cli
