#include "mysql/continuity.h"

#include <fmt/core.h>
#include <algorithm>
#include "mysql/errors.h"

namespace tailrace::mysql {
namespace {

Findings log_gap(const std::string& why) {
  return {Finding::problem("there is a gap in the binlog: " + why, resync_fix)};
}

Findings log_behind(const std::string& transactions) {
  return {Finding::problem(
      fmt::format("the server lacks transactions that were already published: {}", transactions),
      fmt::format(
          "point source.host at a server that has them, or let this replica catch up; if they are lost, {}",
          resync_fix))};
}

Findings judge_gtids(const GtidSet& gtids, const RetainedLog& log) {
  if (!log.end.gtids) {
    return {
        Finding::problem("the position is a set of MySQL's GTIDs, but this server does not have gtid_mode ON",
                         fmt::format("turn gtid_mode back ON, or {}", resync_fix))};
  }
  if (const GtidSet unknown = gtids.without(*log.end.gtids); !unknown.empty())
    return log_behind(unknown.text());
  if (const GtidSet lost = log.purged.without(gtids); !lost.empty())
    return log_gap(fmt::format("transactions {} were purged before they were read", lost.text()));
  return {};
}

// Whether the files reach back far enough, only the server can tell.
Findings judge_domains(const DomainGtids& domains, const RetainedLog& log) {
  if (!log.end.domains)
    return {Finding::problem("the position is MariaDB's, but this server is MySQL", resync_fix)};
  if (const auto unknown = domains.unknown_to(log.binlog_state)) return log_behind(unknown->text());
  return {};
}

Findings judge_place(const LogPosition& position, const RetainedLog& log) {
  if (position.server != log.end.server) {
    return {Finding::problem(
        fmt::format("the position is a place in the files of server {}, but this is server {}",
                    position.server, log.end.server),
        fmt::format(
            "point source.host back at that server, or {}; with gtid_mode ON a position holds on any server",
            resync_fix))};
  }
  const auto file = std::ranges::find(log.files, position.place.file, &FilePlace::file);
  if (file == log.files.end())
    return log_gap(fmt::format("{} was purged, or the log was reset", position.place.file));
  if (file->offset < position.place.offset)
    return log_gap(fmt::format("it ends before {}", position.place.text()));
  return {};
}

}  // namespace

RetainedLog load_retained_log(Connection& connection, const Server& server) {
  RetainedLog log{.end = load_log_status(connection, server).end, .files = load_log_files(connection)};
  if (server.flavor == Flavor::mariadb) {
    log.binlog_state = connection.query_cell("SELECT @@gtid_binlog_state").value_or("");
  } else {
    log.purged =
        GtidSet::parse(connection.query_cell("SELECT @@global.gtid_purged").value_or("")).value_or(GtidSet());
  }
  return log;
}

Findings judge_continuity(const LogPosition& position, const RetainedLog& log) {
  if (position.gtids) return judge_gtids(*position.gtids, log);
  return position.domains ? judge_domains(*position.domains, log) : judge_place(position, log);
}

std::optional<std::uint64_t> bytes_after(const LogPosition& position, const RetainedLog& log) {
  if (position.contains(log.end)) return 0;
  auto file = std::ranges::find(log.files, position.place.file, &FilePlace::file);
  if (position.server != log.end.server || file == log.files.end()) return std::nullopt;
  std::uint64_t bytes = 0;
  for (; file != log.files.end(); ++file) bytes += file->offset;
  return bytes - std::min(bytes, position.place.offset);
}

}  // namespace tailrace::mysql
