#pragma once

#include <string>
#include <vector>
#include "connector/finding.h"
#include "mysql/position/log_position.h"

namespace tailrace::mysql {

// What a server reports about the binlog that it still has.
struct RetainedLog {
  LogPosition end;
  std::vector<FilePlace> files;
  GtidSet purged;                  // MySQL
  std::string binlog_state;        // MariaDB
  std::uint32_t file_begun_s = 0;  // When the position's file was begun, or 0 if that is not known.
  DomainGtids applied;             // MariaDB's gtid_slave_pos.
  // On MySQL, the transactions that are being committed. One that waits for a semi-synchronous replica is
  // already in the binlog, and may have been read.
  GtidSet owned;
};

// Reports a problem if the server lacks transactions that lie before `position`.
Findings check_lag(const LogPosition& position, const RetainedLog& log);

// Reports a gap if MariaDB has transactions before `position` that were never read. `listed` is what its
// Gtid_list events name as lying before the position.
Findings check_history(const LogPosition& position, const DomainHistory& listed);

// Checks that the log goes on exactly where `position` ends.
Findings check_continuity(const LogPosition& position, const RetainedLog& log);

// Returns the bytes of log after `position`, or nothing if the position is not in this server's files.
std::optional<std::uint64_t> bytes_after(const LogPosition& position, const RetainedLog& log);

}  // namespace tailrace::mysql
