#pragma once

#include <string>
#include <vector>
#include "connector/finding.h"
#include "mysql/position/log_position.h"

namespace tailrace::mysql {

// What a server says of the log that it still has.
struct RetainedLog {
  LogPosition end;
  std::vector<FilePlace> files;
  GtidSet purged;                  // MySQL
  std::string binlog_state;        // MariaDB
  std::uint32_t file_begun_s = 0;  // Of the position's file. 0 if it is not known.
  DomainGtids applied;             // MariaDB's gtid_slave_pos.
  // MySQL: being committed. One that waits for a semi-synchronous replica is in the log, and has been sent.
  GtidSet owned;
};

// Whether the server lacks transactions that lie before `position`.
Findings check_lag(const LogPosition& position, const RetainedLog& log);

// Whether MariaDB, which lists this as lying before `position`, has the history that was read.
Findings check_history(const LogPosition& position, const DomainHistory& listed);

// Whether that log goes on from `position`.
Findings check_continuity(const LogPosition& position, const RetainedLog& log);

// The bytes of log after `position`, if its place is one in these files.
std::optional<std::uint64_t> bytes_after(const LogPosition& position, const RetainedLog& log);

}  // namespace tailrace::mysql
