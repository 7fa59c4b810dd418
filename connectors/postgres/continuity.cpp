#include "postgres/continuity.h"

#include <fmt/core.h>

#include <sstream>

#include "base/text.h"
#include "postgres/errors.h"

namespace tailrace::postgres {

ServerIdentity identify_server(Connection& replication, const Notes& notes) {
  const Result result = replication.query("IDENTIFY_SYSTEM");
  const ResultRow& row = result.first();
  ServerIdentity server{row.text("systemid"), row.text("timeline"), row.text("dbname"),
                        Lsn::of(row.text("xlogpos"))};
  // The first timeline has no history.
  if (!notes.timeline.empty() && server.timeline != notes.timeline && server.timeline != "1") {
    server.timeline_history = replication.query(fmt::format("TIMELINE_HISTORY {}", row.integer("timeline")))
                                  .first()
                                  .text("content");
  }
  return server;
}

std::optional<Lsn> fork_of(std::string_view timeline_history, std::string_view timeline) {
  std::istringstream lines{std::string(timeline_history)};
  for (std::string line; std::getline(lines, line);) {
    std::string parent;
    std::string fork;
    std::istringstream(line) >> parent >> fork;
    if (parent == timeline) return Lsn::parse(fork);
  }
  return std::nullopt;
}

Findings judge_identity(const ServerIdentity& server, const Notes& notes, std::optional<Lsn> position) {
  if (!position || notes.system_id.empty()) return {};
  const auto problem = [](std::string text) -> Findings {
    return {Finding::problem(std::move(text),
                             fmt::format("point the configuration at the right server, or {}", resync_fix))};
  };
  if (server.system_id != notes.system_id) {
    return problem(
        fmt::format("this is another PostgreSQL cluster: its system identifier is {}, and the stored "
                    "position belongs to {}",
                    server.system_id, notes.system_id));
  }
  if (server.database != notes.database) {
    return problem(
        fmt::format("the stored position belongs to database {}, not {}", notes.database, server.database));
  }
  if (server.timeline != notes.timeline) {
    const std::optional<Lsn> fork = fork_of(server.timeline_history, notes.timeline);
    if (!fork || *fork < *position) {
      return problem(
          fmt::format("the server is on timeline {}, which {}: it lacks changes that were published up to {}",
                      server.timeline,
                      fork ? fmt::format("left timeline {} at {}", notes.timeline, fork->text())
                           : fmt::format("does not descend from timeline {}", notes.timeline),
                      position->text()));
    }
  }
  if (server.flushed < *position) {
    return problem(
        fmt::format("the server's log ends at {}, before the stored position {}: it lacks changes that "
                    "were published",
                    server.flushed.text(), position->text()));
  }
  return {};
}

Findings judge_slot(const std::optional<Slot>& slot, const std::string& name, const std::string& database,
                    Lsn position) {
  const auto gap = [&](const std::string& why) -> Findings {
    return {Finding::problem(fmt::format("there is a gap in the log: slot {} {}", name, why), resync_fix)};
  };
  if (!slot) return gap(fmt::format("does not exist, so the changes after {} are gone", position.text()));
  if (slot->plugin != "pgoutput" || slot->database != database) {
    return {Finding::problem(fmt::format("slot {} is not a pgoutput slot of database {}", name, database),
                             "set source.slot to this pipeline's slot")};
  }
  if (slot->invalidated) {
    return gap(fmt::format("was invalidated, so the changes after {} are gone (see max_slot_wal_keep_size)",
                           position.text()));
  }
  if (!slot->confirmed || *slot->confirmed > position) {
    return gap(
        fmt::format("starts at {}, past the stored position {}; it was made anew or read by something else",
                    slot->confirmed ? slot->confirmed->text() : "a point yet to come", position.text()));
  }
  return {};
}

}  // namespace tailrace::postgres
