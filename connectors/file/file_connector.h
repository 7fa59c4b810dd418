#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "connector/sink.h"

namespace tailrace::file {

// JSON lines in the file at `path`, exactly once, with the state in `path`.state. From its first open() until
// it and its sinks are destroyed, it holds a lock that keeps other writers out and shows it as live.
// Destroy each sink before opening the next.
std::unique_ptr<SinkConnector> make_file_connector(const std::string& path,
                                                   std::optional<std::uint64_t> rotate_bytes = std::nullopt);

}  // namespace tailrace::file
