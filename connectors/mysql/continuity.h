#pragma once

#include <string>
#include <vector>
#include "mysql/catalog/server.h"
#include "pipeline/finding.h"

namespace tailrace::mysql {

// What a server says of the log that it still has.
struct RetainedLog {
  LogPosition end;
  std::vector<FilePlace> files;
  GtidSet purged;            // MySQL
  std::string binlog_state;  // MariaDB
};

RetainedLog load_retained_log(Connection& connection, const Server& server);

// Whether that log goes on from `position`.
Findings judge_continuity(const LogPosition& position, const RetainedLog& log);

// The bytes of log after `position`, if its place is one in these files.
std::optional<std::uint64_t> bytes_after(const LogPosition& position, const RetainedLog& log);

}  // namespace tailrace::mysql
