#pragma once

#include <cstdint>

#include "model/change.h"

namespace tailrace::mysql {

// The places in Change::origin. A snapshot's rows have server id 0, row 0, and null for GTID and thread.
enum OriginIndex : std::uint8_t {
  origin_server_id,  // integer
  origin_gtid,       // text or null
  origin_file,       // text
  origin_pos,        // integer
  origin_row,        // integer: the row's place in its event
  origin_thread,     // integer or null
  origin_count,
};

// For MariaDB too.
const SourceInfo& source_info();

}  // namespace tailrace::mysql
