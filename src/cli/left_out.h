#pragma once

#include <stop_token>

#include "cli/wiring.h"

namespace tailrace::cli {

// Asks the database which selected tables a run would leave out, and returns the findings that say why. If
// it cannot tell, it logs a warning and returns none.
Findings find_left_out(const Wiring& wiring, const State& state, const std::stop_token& stop);

}  // namespace tailrace::cli
