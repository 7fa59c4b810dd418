// Options: the format, MariaDB, and GTIDs. Pieces: events, as made_binlog.h describes them.
#include "made_binlog.h"
#include "mysql/log/binlog_reader.h"
#include "targets.h"

namespace tailrace::fuzz {
namespace {

// A few compressed bytes can hold millions of rows.
constexpr std::size_t binlog_steps_max = 64;

// All that a consumer and the checkpoint get from the log, or nothing if reading it stops with an error.
std::optional<std::vector<std::string>> read_binlog(MadeBinlog& server, const mysql::LogPosition& from,
                                                    std::size_t held_bytes_max,
                                                    const FormatSettings& settings) {
  static const TableSelection all_tables({});
  mysql::BinlogReader reader(server, mysql::LoggedTables(server, all_tables, {}), from, std::nullopt,
                             held_bytes_max);
  std::vector<std::string> seen;
  std::optional<std::uint64_t> last_ordinal;
  while (seen.size() < binlog_steps_max) {
    LogEvent event;
    try {
      event = reader.next(std::chrono::hours(1));
    } catch (const Error&) {
      return std::nullopt;
    }
    if (event.kind == LogEvent::Kind::quiet) break;
    if (event.kind == LogEvent::Kind::begin) {
      last_ordinal.reset();
      seen.push_back(reader.transaction_id());
    } else if (event.kind == LogEvent::Kind::change) {
      require(last_ordinal < event.change->ordinal, "ordinals rise within a transaction");
      last_ordinal = event.change->ordinal;
      seen.push_back(std::to_string(*last_ordinal) +
                     check_encoding(*event.change, mysql::source_info(), settings));
    } else if (event.kind == LogEvent::Kind::commit) {
      seen.push_back(reader.position().text);
    }
  }
  const Position position = reader.position();
  require(mysql::LogPosition::of(position).stored() == position, "a restart can read the position");
  return seen;
}

}  // namespace

void fuzz_binlog(Input& input) {
  const bool mariadb = (input.options() & 8U) != 0;
  const bool by_gtids = (input.options() & 16U) != 0;
  MadeBinlog server(input, mariadb);
  mysql::LogPosition from{.server = server.identity(), .place = server.start()};
  if (by_gtids && mariadb) from.domains.emplace();
  if (by_gtids && !mariadb) from.gtids.emplace();

  const FormatSettings settings = format_of(input.options());
  const auto held = read_binlog(server, from, std::size_t{1} << 20U, settings);
  if (!held) return;
  const auto read_twice = read_binlog(server, from, 0, settings);
  require(!server.is_addressable() || held == read_twice, "a transaction that is read again is the same");
}

}  // namespace tailrace::fuzz
