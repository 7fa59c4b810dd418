#include "mysql/client/server_session.h"

#include <algorithm>
#include <array>
#include "base/log.h"
#include "base/text.h"
#include "connector/closed_sessions.h"
#include "mysql/client/connection.h"
#include "mysql/client/errors.h"

namespace tailrace::mysql {
namespace {

ClosedSessions<ServerThread>& closed_threads() {
  static ClosedSessions<ServerThread> closed;
  return closed;
}

std::int64_t number_in(const std::optional<std::string>& cell) {
  return parse_integer<std::int64_t>(cell.value_or("")).value_or(0);
}

// The id, command and state of those that still exist.
std::vector<TextRow> list_threads(Connection& other, const std::vector<ServerThread>& threads) {
  const TextRow here = other.query("SELECT UNIX_TIMESTAMP(), CONCAT(@@hostname, ':', @@port)").at(0);
  const std::int64_t now_s = number_in(here.at(0));
  const std::vector<TextRow> uptime = other.query("SHOW GLOBAL STATUS LIKE 'Uptime'");
  const std::int64_t started_s = now_s - (uptime.empty() ? 0 : number_in(uptime.front().at(1)));
  std::string ids = "NULL";
  for (const ServerThread& thread : threads) {
    if (thread.server == other.server() && thread.machine == here.at(1) && thread.connected_s >= started_s)
      ids += fmt::format(", {}", thread.id);
  }
  // Unlike the table in performance_schema, this one is always there.
  return other.query(
      fmt::format("SELECT id, command, state FROM information_schema.processlist WHERE id IN ({})"
                  " AND id <> CONNECTION_ID() AND LEFT(USER(), CHAR_LENGTH(user) + 1) = CONCAT(user, '@')",
                  ids));
}

}  // namespace

SilenceWatch::Session look_at(Connection& other, const ServerThread& thread) {
  // In MySQL's words and in MariaDB's. A thread that has sent all of the binlog owes heartbeats.
  constexpr std::array waits{"Sending to client", "Receiving from client", "Writing to net",
                             "Reading from net", "has sent all binlog"};
  const std::vector<TextRow> found = list_threads(other, {thread});
  if (found.empty() || found.front().at(1) == "Sleep") return SilenceWatch::Session::stuck;
  const std::string state = found.front().at(2).value_or("");
  return std::ranges::any_of(waits, [&](const char* wait) { return state.find(wait) != std::string::npos; })
             ? SilenceWatch::Session::stuck
             : SilenceWatch::Session::working;
}

void note_closed(ServerThread thread) {
  closed_threads().add(std::move(thread));
}

void end_closed_threads(Connection& other) {
  closed_threads().end_with([&](const std::vector<ServerThread>& threads) -> std::size_t {
    try {
      const std::vector<TextRow> found = list_threads(other, threads);
      for (const TextRow& row : found) other.kill(number_in(row.at(0)));
      return found.size();
    } catch (const ServerError& error) {
      if (error.kind() == ErrorKind::outage) throw;
      log::warning("cannot end the sessions of lost connections: {}", error.what());
      return 0;
    }
  });
}

}  // namespace tailrace::mysql
