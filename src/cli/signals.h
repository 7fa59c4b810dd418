#pragma once

#include <stop_token>

#include "base/clock.h"

namespace tailrace::cli {

// Fires on SIGTERM or SIGINT. If the process is still there nine seconds later, or a second signal comes, it
// exits with `forced_exit_code`, which is as safe as any crash. Call once, before any thread is started.
std::stop_token stop_on_signals(int forced_exit_code);

// Keeps SIGHUP from ending the process. Call it before any thread is started.
void hold_hangups();

// Whether a SIGHUP that was held comes within `wait`, and before a stop. For one thread.
bool await_hangup(Milliseconds wait, const std::stop_token& stop);

}  // namespace tailrace::cli
