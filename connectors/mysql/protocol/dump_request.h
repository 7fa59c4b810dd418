#pragma once

#include <cstdint>
#include <string>
#include <vector>
#include "mysql/position/log_position.h"

namespace tailrace::mysql {

// The statements and the command that ask a server for its binlog.
struct DumpRequest {
  std::vector<std::string> statements;  // These are run before the command.
  std::uint8_t command = 0;
  std::string arguments;
};

// With a `server_id` of 0, the server stops at the present end of its log, and disconnects no other reader.
// The commands cannot name an offset past 4 GiB, so for such an offset the log comes from the start of its
// file. `annotations` asks MariaDB for the events that hold a statement's text, which it otherwise leaves
// out.
DumpRequest request_dump(const LogPosition& from, std::uint32_t server_id, bool annotations = false);

}  // namespace tailrace::mysql
