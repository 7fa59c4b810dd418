#include "postgres/client/pooler.h"

#include <fmt/core.h>

#include "postgres/client/errors.h"

namespace tailrace::postgres {
namespace {

std::string session_of(Connection& connection) {
  const Result result =
      connection.query("SELECT pg_catalog.pg_backend_pid(), pg_catalog.pg_postmaster_start_time()");
  return result.first().text(0) + ' ' + result.first().text(1);
}

// There are two signs of sharing. A pool that rotates its sessions gives one client different sessions, and a
// pool that reuses the latest session gives two clients the same one. Other clients' traffic can hide both
// signs by chance, so the test is repeated.
bool shares_sessions(Connection& connection, const SourceSettings& settings) {
  constexpr int rounds = 8;
  const std::string own = session_of(connection);
  if (session_of(connection) != own) return true;
  Connection other(settings, Connection::Mode::bare, connection.stop());
  const std::string others = session_of(other);
  if (others == own) return true;
  for (int round = 0; round < rounds; ++round) {
    if (session_of(connection) != own || session_of(other) != others) return true;
  }
  return false;
}

}  // namespace

void refuse_shared_sessions(Connection& connection, const SourceSettings& settings) {
  if (!shares_sessions(connection, settings)) return;
  throw Failure(
      fmt::format("{}:{} is a connection pooler, such as PgBouncer in transaction mode, that shares "
                  "its sessions among clients, and tailrace needs sessions of its own",
                  settings.host, settings.port),
      pooler_fix);
}

}  // namespace tailrace::postgres
