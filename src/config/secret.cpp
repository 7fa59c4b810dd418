#include "config/secret.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "config/text_input.h"

namespace tailrace {
namespace {

constexpr config::InputLimits secret_limits{.bytes_max = 64UL * 1024, .timeout = Milliseconds(30'000)};

std::string only_line(std::string text) {
  const std::size_t end = std::min(text.find_first_of("\r\n"), text.size());
  if (!trimmed(text.substr(end)).empty()) throw Outage("it gives more than one line");
  text.resize(end);
  if (text.empty()) throw Outage("it gives nothing");
  if (trimmed(text) != text) log::warning("white space around the password is taken as part of it");
  return text;
}

}  // namespace

std::string Secret::reveal(const std::stop_token& stop) const {
  try {
    if (from_ == From::file) return only_line(config::read_text_file(text_, secret_limits, stop));
    if (from_ == From::command) return only_line(config::read_command_output(text_, secret_limits, stop));
    return text_;
  } catch (const Outage& reason) {
    if (from_ == From::file) {
      const char* usual_fix = "put the password alone on one line, in a file that tailrace's user can read";
      throw Outage(fmt::format("cannot use the password file {}: {}", printable(text_), reason.what()),
                   reason.fix().empty() ? usual_fix : reason.fix());
    }
    throw Outage(
        fmt::format("the password command failed: {}", reason.what()),
        "run it as tailrace's user to see why; it must print the password alone on one line, in UTF-8");
  }
}

}  // namespace tailrace
