#include "mysql/continuity.h"

#include <fmt/core.h>
#include <algorithm>
#include "base/text.h"
#include "mysql/errors.h"
#include "mysql/log/event_stream.h"
#include "mysql/log/socket_dump.h"
#include "mysql/online/commit_horizon.h"
#include "mysql/replicas.h"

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

// Whether the server lacks transactions that lie before `position`.
Findings judge_lag(const LogPosition& position, const RetainedLog& log) {
  if (position.gtids && log.end.gtids) {
    GtidSet unknown = position.gtids->without(*log.end.gtids);
    // What was read from this server is in its log, though it may not count as executed yet.
    if (position.server == log.end.server) unknown = unknown.without(log.owned);
    if (!unknown.empty()) return log_behind(unknown.text());
  } else if (position.domains && log.end.domains) {
    if (const auto unknown = position.domains->unknown_to(log.binlog_state))
      return log_behind(unknown->text());
  }
  return {};
}

Findings judge_gtids(const LogPosition& position, const RetainedLog& log) {
  if (!log.end.gtids) {
    return {
        Finding::problem("the position is a set of MySQL's GTIDs, but this server does not have gtid_mode ON",
                         fmt::format("turn gtid_mode back ON, or {}", resync_fix))};
  }
  if (Findings lag = judge_lag(position, log); !lag.empty()) return lag;
  if (const GtidSet lost = log.purged.without(*position.gtids); !lost.empty())
    return log_gap(fmt::format(
        "transactions {} were purged before they were read, or applied by a replica that does not log them",
        lost.text()));
  return {};
}

// Whether the files reach back far enough, only the server can tell.
Findings judge_domains(const LogPosition& position, const RetainedLog& log) {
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
  return judge_lag(position, log);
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
  if (std::ranges::count(log.files, position.place.file, &FilePlace::file) == 0)
    return log_gap(fmt::format("{} was purged, or the log was reset", position.place.file));
  return {};
}

// A log that was reset gives out the same GTIDs again, so only its files show it.
Findings judge_reset(const LogPosition& position, const RetainedLog& log) {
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

Findings judge_reach(const LogPosition& position, const RetainedLog& log) {
  if (position.gtids) return judge_gtids(position, log);
  return position.domains ? judge_domains(position, log) : judge_place(position, log);
}

GtidSet load_owned_gtids(Connection& connection) {
  std::vector<std::string> gtids;
  for (const std::string& owned :
       owned_transactions(connection.query_cell("SELECT @@GLOBAL.gtid_owned").value_or("")))
    gtids.push_back(owned.substr(0, owned.find('#')));
  return GtidSet::parse(join(gtids, ",")).value_or(GtidSet());
}

// When that file of the binlog was begun, or 0 if the server cannot send it.
std::uint32_t load_file_begun_s(const Connection& sibling, const std::string& file,
                                const std::stop_token& stop) {
  const LogPosition start{.place = {file, first_event_offset}};
  try {
    EventStream stream(std::make_unique<SocketDump>(sibling, start, 0, stop), start);
    while (stream.file_begun_s() == 0 && !stream.ended()) {
      check_stop(stop);
      stream.next(Clock::now() + wait_slice);
    }
    return stream.file_begun_s();
  } catch (const ServerError& error) {
    if (error.number() != code::log_unreadable) throw;
    return 0;
  }
}

// Judges what MariaDB lists as it looks for the position.
Findings try_history(const Connection& sibling, const LogPosition& position, const std::stop_token& stop) {
  const LogPosition from{.domains = position.domains};
  for (EventStream stream(std::make_unique<SocketDump>(sibling, from, 0, stop), from); !stream.ended();
       check_stop(stop)) {
    const Event* event = stream.next(Clock::now() + wait_slice);
    if (!event) continue;
    if (event->role() == EventRole::group_start) break;
    if (event->type != EventType::domain_gtid_list) continue;
    if (Findings gaps = judge_history(position, DomainHistory::decode(event->body)); !gaps.empty())
      return gaps;
  }
  return {};
}

}  // namespace

RetainedLog load_retained_log(Connection& connection, const Server& server) {
  // A transaction passes from owned to executed, so in this order it is in one or the other.
  GtidSet owned = server.has_gtids() ? load_owned_gtids(connection) : GtidSet();
  RetainedLog log{.end = load_log_status(connection, server).end, .files = load_log_files(connection)};
  log.owned = std::move(owned);
  if (server.flavor == Flavor::mariadb) {
    log.binlog_state = connection.query_cell("SELECT @@gtid_binlog_state").value_or("");
    log.applied = DomainGtids::parse(connection.query_cell("SELECT @@gtid_slave_pos").value_or(""))
                      .value_or(DomainGtids());
  } else {
    log.purged =
        GtidSet::parse(connection.query_cell("SELECT @@global.gtid_purged").value_or("")).value_or(GtidSet());
  }
  return log;
}

Findings judge_history(const LogPosition& position, const DomainHistory& listed) {
  const DomainHistory unseen = position.seen.unseen_in(listed);
  if (unseen.empty()) return {};
  return log_gap(
      fmt::format("this server's history differs: before the position it has transactions up to {}, which "
                  "were never read",
                  unseen.text()));
}

Findings judge_continuity(const LogPosition& position, const RetainedLog& log) {
  const Findings gaps = judge_reach(position, log);
  return gaps.empty() ? judge_reset(position, log) : gaps;
}

Findings find_gaps(Connection& connection, const Server& server, const LogPosition& position,
                   const std::optional<SplitTransaction>& split, const std::stop_token& stop) {
  // Asked first: once it has stopped applying, the log that follows is all that it will get.
  const bool may_catch_up = is_applying(connection);
  RetainedLog log = load_retained_log(connection, server);
  const bool same_server = position.server == log.end.server;
  if (position.file_begun_s != 0 && same_server &&
      std::ranges::count(log.files, position.place.file, &FilePlace::file) > 0)
    log.file_begun_s = load_file_begun_s(connection, position.place.file, stop);

  Findings lag = judge_lag(position, log);
  // A split transaction's name begins with its GTID, if it has one.
  if (auto partly = split && lag.empty() ? LogPosition::parse_start(split->id.substr(0, split->id.find('/')))
                                         : std::nullopt) {
    partly->server = position.server;
    lag = judge_lag(*partly, log);
  }
  if (!lag.empty() && may_catch_up && server.logs_what_it_applies())
    throw Outage(lag.front().text, lag.front().fix);

  Findings gaps = judge_continuity(position, log);
  if (gaps.empty()) gaps = std::move(lag);
  if (gaps.empty() && position.domains && !same_server) return try_history(connection, position, stop);
  return gaps;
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
