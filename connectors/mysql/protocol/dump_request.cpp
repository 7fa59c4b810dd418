#include "mysql/protocol/dump_request.h"

#include <fmt/core.h>
#include <limits>
#include "mysql/position/bytes.h"

namespace tailrace::mysql {

DumpRequest request_dump(const LogPosition& from, std::uint32_t server_id, bool annotations) {
  constexpr std::uint8_t dump_by_file = 0x12;
  constexpr std::uint8_t dump_by_gtids = 0x1e;
  constexpr std::uint64_t stop_at_end = 1;
  constexpr std::uint64_t send_annotations = 2;
  constexpr std::uint64_t through_gtids = 4;
  const std::uint64_t flags = (server_id == 0 ? stop_at_end : 0) | (annotations ? send_annotations : 0);

  // The checksum setting applies to the events before the first format description. The heartbeat period is
  // in nanoseconds. Capability 4 tells MariaDB that this reader understands its GTIDs.
  DumpRequest request{
      .statements = {"SET @master_binlog_checksum = 'CRC32', @source_binlog_checksum = 'CRC32', "
                     "@master_heartbeat_period = 1000000000, "
                     "@source_heartbeat_period = 1000000000, @mariadb_slave_capability = 4"}};
  std::string& out = request.arguments;
  if (from.gtids) {
    const std::string set = from.gtids->encoded();
    request.command = dump_by_gtids;
    append_little_endian(out, flags | through_gtids, 2);
    append_little_endian(out, server_id, 4);
    append_little_endian(out, 0, 4);  // No file name.
    append_little_endian(out, first_event_offset, 8);
    append_little_endian(out, set.size(), 4);
    out += set;
    return request;
  }
  if (from.domains) {
    // Without strict mode, a server that lacks the GTID would silently go on from the next higher one.
    request.statements.push_back(
        fmt::format("SET @slave_connect_state = '{}', @slave_gtid_strict_mode = 1", from.domains->text()));
  }
  const bool names_offset = !from.domains && from.place.offset <= std::numeric_limits<std::uint32_t>::max();
  request.command = dump_by_file;
  append_little_endian(out, names_offset ? from.place.offset : first_event_offset, 4);
  append_little_endian(out, flags, 2);
  append_little_endian(out, server_id, 4);
  if (!from.domains) out += from.place.file;
  return request;
}

}  // namespace tailrace::mysql
