#pragma once

#include <string>

#include "connector/silence.h"

// A connection's process on the server, as another connection sees it. A role needs no privilege for its own.
namespace tailrace::postgres {

class Connection;

// A process id alone may be reused, or belong to another server.
struct Backend {
  static Backend of(Connection& connection);

  int pid = 0;
  std::string condition;  // Picks its row of pg_stat_activity.

  bool operator==(const Backend&) const = default;
};

SilenceWatch::Session look_at(Connection& other, const Backend& backend, bool is_streaming);

void note_closed(Backend backend);
// Ends the backends that have outlived their connections to this process.
void end_closed_backends(Connection& other);

}  // namespace tailrace::postgres
