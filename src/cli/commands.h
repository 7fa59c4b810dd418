#pragma once

#include <stop_token>

#include "cli/wiring.h"

// Each command returns its exit code, or throws Error. Results go to standard output.
namespace tailrace::cli {

int run(const Wiring& wiring, bool until_caught_up, const std::stop_token& stop);
int check(const Wiring& wiring, const std::stop_token& stop);
int status(const Wiring& wiring, bool as_json, const std::stop_token& stop);
int drop(const Wiring& wiring, bool confirmed, const std::stop_token& stop);

}  // namespace tailrace::cli
