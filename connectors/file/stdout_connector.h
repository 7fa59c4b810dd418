#pragma once

#include <unistd.h>

#include <memory>

#include "connector/sink.h"

namespace tailrace::file {

// JSON lines on standard output, or on another descriptor that outlives it. It keeps no state, and cannot
// take back a line. The process must ignore SIGPIPE. After a stop, a slow reader has one more second.
std::unique_ptr<SinkConnector> make_stdout_connector(int fd = STDOUT_FILENO);

}  // namespace tailrace::file
