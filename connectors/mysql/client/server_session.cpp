#include "mysql/client/server_session.h"

#include <fmt/core.h>
#include <algorithm>
#include <array>
#include "base/text.h"
#include "connector/closed_sessions.h"
#include "mysql/client/connection.h"

namespace tailrace::mysql {
namespace {

std::int64_t number_in(const std::optional<std::string>& cell) {
  return parse_integer<std::int64_t>(cell.value_or("")).value_or(0);
}

// Returns the id, command and state of each of the sessions that still exists.
std::vector<TextRow> list_threads(Connection& other, const std::vector<ServerSession>& threads) {
  const TextRow here = other.query("SELECT UNIX_TIMESTAMP(), CONCAT(@@hostname, ':', @@port)").at(0);
  const std::int64_t now_s = number_in(here.at(0));
  const std::vector<TextRow> uptime = other.query("SHOW GLOBAL STATUS LIKE 'Uptime'");
  const std::int64_t started_s = now_s - (uptime.empty() ? 0 : number_in(uptime.front().at(1)));
  std::string ids = "NULL";
  for (const ServerSession& thread : threads) {
    if (thread.server == other.server() && thread.machine == here.at(1) && thread.connected_s >= started_s)
      ids += fmt::format(", {}", thread.id);
  }
  // The process list in performance_schema can be turned off, so this one is used.
  return other.query(
      fmt::format("SELECT id, command, state FROM information_schema.processlist WHERE id IN ({})"
                  " AND id <> CONNECTION_ID() AND LEFT(USER(), CHAR_LENGTH(user) + 1) = CONCAT(user, '@')",
                  ids));
}

}  // namespace

SilenceWatch::Session look_at(Connection& other, const ServerSession& thread) {
  // The states, of MySQL and of MariaDB, in which a thread waits for its client. A thread that has sent all
  // of the binlog should be sending heartbeats, so its silence means a dead link too.
  constexpr std::array waits{"Sending to client", "Receiving from client", "Writing to net",
                             "Reading from net", "has sent all binlog"};
  const std::vector<TextRow> found = list_threads(other, {thread});
  if (found.empty() || found.front().at(1) == "Sleep") return SilenceWatch::Session::stuck;
  const std::string state = found.front().at(2).value_or("");
  return std::ranges::any_of(waits, [&](const char* wait) { return state.find(wait) != std::string::npos; })
             ? SilenceWatch::Session::stuck
             : SilenceWatch::Session::working;
}

void note_closed(ServerSession thread) {
  ClosedSessions<ServerSession>::of_pipeline().add(std::move(thread));
}

void end_closed_sessions(Connection& other) {
  ClosedSessions<ServerSession>::of_pipeline().end_with([&](const std::vector<ServerSession>& threads) {
    const std::vector<TextRow> found = list_threads(other, threads);
    for (const TextRow& row : found) other.kill(number_in(row.at(0)));
    return found.size();
  });
}

}  // namespace tailrace::mysql
