#pragma once

#include <cstddef>
#include <stop_token>
#include <string>
#include <string_view>

#include "base/clock.h"

// Small texts from files, pipes and commands. Each function throws Outage, whose cause is a bare reason that
// quotes nothing from the text or the command, or Interrupted.
namespace tailrace::config {

struct InputLimits {
  std::size_t bytes_max = 0;
  Milliseconds timeout{30'000};
};

// Drops a byte order mark, and turns the UTF-16 or UTF-32 that one announces into UTF-8.
std::string read_text_file(const std::string& path, const InputLimits& limits, const std::stop_token& stop);

// The standard output of `/bin/sh -c command`, which must exit with 0. Its standard error is discarded. A
// command that is given up is killed, with its children.
std::string read_command_output(const std::string& command, const InputLimits& limits,
                                const std::stop_token& stop);

}  // namespace tailrace::config
