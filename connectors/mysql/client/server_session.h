#pragma once

#include <cstdint>
#include <string>
#include "connector/silence.h"

// A connection's thread on the server, as another connection sees it. A user needs no privilege for its own.
namespace tailrace::mysql {

class Connection;

// An id alone may belong to another server, or to a later start of this one.
struct ServerThread {
  std::uint64_t id = 0;
  std::string server;
  std::int64_t connected_s = 0;  // By the server's clock.
  std::string machine;           // Nodes of a MariaDB cluster may share their id.

  bool operator==(const ServerThread&) const = default;
};

SilenceWatch::Session look_at(Connection& other, const ServerThread& thread);

void note_closed(ServerThread thread);
// Ends the threads that have outlived their connections to this process.
void end_closed_threads(Connection& other);

}  // namespace tailrace::mysql
