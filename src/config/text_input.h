#pragma once

#include <cstddef>
#include <stop_token>
#include <string>
#include <string_view>

#include "base/clock.h"

// Reads small inputs from files, pipes and commands. Each function throws Interrupted or Outage. The Outage
// has a bare reason, for the caller to put into a sentence, and a fix only for text that is not UTF-8. It
// quotes nothing from the input or the command.
namespace tailrace::config {

struct InputLimits {
  std::size_t bytes_max = 0;
  Milliseconds timeout{30'000};
};

// The file's bytes, for a parser that decodes them itself.
std::string read_file(const std::string& path, const InputLimits& limits, const std::stop_token& stop);

// The file's text, which must be UTF-8. A byte order mark is dropped.
std::string read_text_file(const std::string& path, const InputLimits& limits, const std::stop_token& stop);

// The standard output of `/bin/sh -c command`, which must be UTF-8. The command must exit with 0, and its
// standard error is discarded. After a timeout or a stop it is killed, with its children.
std::string read_command_output(const std::string& command, const InputLimits& limits,
                                const std::stop_token& stop);

}  // namespace tailrace::config
