#pragma once

#include <stop_token>
#include <string>
#include <vector>
#include "connector/finding.h"
#include "mysql/catalog/server.h"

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

RetainedLog load_retained_log(Connection& connection, const Server& server);

// Whether MariaDB, which lists this as lying before `position`, has the history that was read.
Findings judge_history(const LogPosition& position, const DomainHistory& listed);

// Whether that log goes on from `position`.
Findings judge_continuity(const LogPosition& position, const RetainedLog& log);

// Asks the server for all that these two judge. Throws Outage if it is a replica that may yet catch up, and
// ServerError if it refuses the position.
Findings find_gaps(Connection& connection, const Server& server, const LogPosition& position,
                   const std::optional<SplitTransaction>& split, const std::stop_token& stop);

// The bytes of log after `position`, if its place is one in these files.
std::optional<std::uint64_t> bytes_after(const LogPosition& position, const RetainedLog& log);

}  // namespace tailrace::mysql
