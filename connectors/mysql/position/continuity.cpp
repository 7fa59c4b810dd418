#include "mysql/position/continuity.h"

#include <fmt/core.h>
#include <algorithm>
#include "connector/fixes.h"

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

Findings check_gtids(const LogPosition& position, const RetainedLog& log) {
  if (!log.end.gtids) {
    return {
        Finding::problem("the position is a set of MySQL's GTIDs, but this server does not have gtid_mode ON",
                         fmt::format("turn gtid_mode back ON, or {}", resync_fix))};
  }
  if (Findings lag = check_lag(position, log); !lag.empty()) return lag;
  if (const GtidSet lost = log.purged.without(*position.gtids); !lost.empty())
    return log_gap(fmt::format(
        "transactions {} were purged before they were read, or applied by a replica that does not log them",
        lost.text()));
  return {};
}

// This cannot tell whether MariaDB's files reach back to the position. The server says so when it is asked
// for the log.
Findings check_domains(const LogPosition& position, const RetainedLog& log) {
  if (!log.end.domains)
    return {Finding::problem("the position is MariaDB's, but this server is MySQL", resync_fix)};
  if (position.server != log.end.server) {
    const std::optional<DomainGtid> unlogged = log.applied.unknown_to(log.binlog_state);
    const std::optional<DomainGtid> last =
        unlogged ? position.domains->last_of(unlogged->domain) : std::nullopt;
    if (last && unlogged->sequence >= last->sequence) {
      return log_gap(fmt::format(
          "the server applied transactions up to {} as a replica that does not log them", unlogged->text()));
    }
  }
  return check_lag(position, log);
}

Findings check_place(const LogPosition& position, const RetainedLog& log) {
  if (position.server != log.end.server) {
    return {Finding::problem(
        fmt::format("the position is a place in the files of server {}, but this is server {}",
                    position.server, log.end.server),
        fmt::format(
            "point source.host back at that server, or {}; with gtid_mode ON a position holds on any server",
            resync_fix))};
  }
  if (std::ranges::count(log.files, position.place.file, &FilePlace::file) == 0)
    return log_gap(fmt::format("{} was purged, or the log was reset", position.place.file));
  return {};
}

// After a reset the server gives out the same GTIDs again, so only the files can show that there was one.
Findings check_reset(const LogPosition& position, const RetainedLog& log) {
  const FilePlace& place = position.place;
  if (position.server != log.end.server || place.file.empty() || log.files.empty()) return {};
  const auto file = std::ranges::find(log.files, place.file, &FilePlace::file);
  if (file == log.files.end()) {
    if (!log.files.back().is_before(place)) return {};
    return log_gap(fmt::format("it was reset, and has not reached {} again", place.file));
  }
  if (file->offset < place.offset) return log_gap(fmt::format("it ends before {}", place.text()));
  if (position.file_begun_s != 0 && log.file_begun_s != 0 && position.file_begun_s != log.file_begun_s)
    return log_gap(fmt::format("it was reset, and {} is not the file that had that name", place.file));
  return {};
}

Findings check_reach(const LogPosition& position, const RetainedLog& log) {
  if (position.gtids) return check_gtids(position, log);
  return position.domains ? check_domains(position, log) : check_place(position, log);
}

}  // namespace

Findings check_lag(const LogPosition& position, const RetainedLog& log) {
  if (position.gtids && log.end.gtids) {
    GtidSet unknown = position.gtids->without(*log.end.gtids);
    // A transaction that was read from this very server is in its log, even if it does not count as executed
    // yet.
    if (position.server == log.end.server) unknown = unknown.without(log.owned);
    if (!unknown.empty()) return log_behind(unknown.text());
  } else if (position.domains && log.end.domains) {
    if (const auto unknown = position.domains->unknown_to(log.binlog_state))
      return log_behind(unknown->text());
  }
  return {};
}

Findings check_history(const LogPosition& position, const DomainHistory& listed) {
  const DomainHistory unseen = position.seen.unseen_in(listed);
  if (unseen.empty()) return {};
  return log_gap(
      fmt::format("this server's history differs: before the position it has transactions up to {}, which "
                  "were never read",
                  unseen.text()));
}

Findings check_continuity(const LogPosition& position, const RetainedLog& log) {
  const Findings gaps = check_reach(position, log);
  return gaps.empty() ? check_reset(position, log) : gaps;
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
