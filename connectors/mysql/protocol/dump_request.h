#pragma once

#include <cstdint>
#include <string>
#include <vector>
#include "mysql/position/log_position.h"

namespace tailrace::mysql {

// How to ask a server for its log.
struct DumpRequest {
  std::vector<std::string> statements;  // To run first.
  std::uint8_t command = 0;
  std::string arguments;
};

// With a `server_id` of 0 the server stops at the present end of its log, and displaces no other reader. The
// commands cannot name an offset past 4 GiB, so for one the log comes from the start of its file.
// `annotations` is for MariaDB alone, which otherwise leaves out the events that hold a statement's text.
DumpRequest request_dump(const LogPosition& from, std::uint32_t server_id, bool annotations = false);

}  // namespace tailrace::mysql
