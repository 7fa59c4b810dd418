#pragma once

#include <stop_token>

namespace tailrace::cli {

// Fires on SIGTERM or SIGINT. If the process is still there nine seconds later, or a second signal comes, it
// exits with `forced_exit_code`, which is as safe as any crash. Call once, before any thread is started.
std::stop_token stop_on_signals(int forced_exit_code);

}  // namespace tailrace::cli
