#pragma once

#include <cstdint>
#include <string>
#include "connector/silence.h"

// A connection's thread on the server, as another connection sees it. An account needs no privilege to see or
// end its own sessions.
namespace tailrace::mysql {

class Connection;

// Identifies a session. A thread id alone would not, since another server, or this one after a restart, gives
// out the same ids.
struct ServerSession {
  std::uint64_t id = 0;
  std::string server;
  std::int64_t connected_s = 0;  // By the server's clock.
  // The host name and port, since the nodes of a MariaDB cluster may share a server id.
  std::string machine;

  bool operator==(const ServerSession&) const = default;
};

// Asks through `other` whether a silent session is at work, or is waiting for its client.
SilenceWatch::Session look_at(Connection& other, const ServerSession& thread);

// Remembers a session whose connection this process has closed.
void note_closed(ServerSession thread);
// Ends the remembered sessions that the server still has.
void end_closed_sessions(Connection& other);

}  // namespace tailrace::mysql
