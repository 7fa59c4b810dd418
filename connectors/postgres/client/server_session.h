#pragma once

#include <string>

#include "connector/silence.h"

// A connection's backend process, as another connection sees it. A role needs no privilege to see or end its
// own sessions.
namespace tailrace::postgres {

class Connection;

// Identifies a session. A process id alone would not, since ids are reused and each server has its own.
struct ServerSession {
  static ServerSession of(Connection& connection);

  int pid = 0;
  std::string condition;  // The SQL that selects its row of pg_stat_activity.

  bool operator==(const ServerSession&) const = default;
};

// Asks through `other` whether a silent session is at work, or is waiting for its client.
SilenceWatch::Session look_at(Connection& other, const ServerSession& session, bool is_streaming);

// Remembers a session whose connection this process has closed.
void note_closed(ServerSession session);
// Ends the remembered sessions that the server still has.
void end_closed_sessions(Connection& other);

}  // namespace tailrace::postgres
