#pragma once

#include <stop_token>
#include <string>
#include <vector>
#include "mysql/catalog/server.h"
#include "pipeline/finding.h"

namespace tailrace::mysql {

// What a server says of the log that it still has.
struct RetainedLog {
  LogPosition end;
  std::vector<FilePlace> files;
  GtidSet purged;                  // MySQL
  std::string binlog_state;        // MariaDB
  std::uint32_t file_begun_s = 0;  // Of the position's file. 0 if it is not known.
};

RetainedLog load_retained_log(Connection& connection, const Server& server);

// When that file of the binlog was begun, or 0 if the server cannot send it.
std::uint32_t load_file_begun_s(const Connection& sibling, const std::string& file,
                                const std::stop_token& stop);

// Whether that log goes on from `position`.
Findings judge_continuity(const LogPosition& position, const RetainedLog& log);

// The bytes of log after `position`, if its place is one in these files.
std::optional<std::uint64_t> bytes_after(const LogPosition& position, const RetainedLog& log);

}  // namespace tailrace::mysql
