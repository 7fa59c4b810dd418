#include "postgres/client/server_session.h"

#include "base/log.h"
#include "connector/closed_sessions.h"
#include "postgres/client/connection.h"
#include "postgres/client/errors.h"
#include "postgres/client/sql.h"

namespace tailrace::postgres {
namespace {

ClosedSessions<Backend>& closed_backends() {
  static ClosedSessions<Backend> closed;
  return closed;
}

}  // namespace

Backend Backend::of(Connection& connection) {
  const Result result = connection.query("SELECT pg_backend_pid() AS pid, now(), pg_postmaster_start_time()");
  const ResultRow& row = result.first();
  return {static_cast<int>(row.integer("pid")),
          fmt::format("pid = {} AND backend_start <= {} AND pg_postmaster_start_time() = {}",
                      sql::text(row.text(0)), sql::text(row.text(1)), sql::text(row.text(2)))};
}

SilenceWatch::Session look_at(Connection& other, const Backend& backend, bool is_streaming) {
  using Session = SilenceWatch::Session;
  const Result found = other.query("SELECT state, wait_event_type, wait_event FROM pg_stat_activity WHERE " +
                                   backend.condition);
  if (found.empty()) return Session::stuck;
  const std::string kind = found.first().text("wait_event_type");
  const std::string event = found.first().text("wait_event");
  // A walsender that waits for log answers each status update. One that makes a slot on a standby is silent.
  if (is_streaming ? kind == "Client" || kind == "Activity"
                   : event == "ClientRead" || event == "ClientWrite" || event == "WalSenderWriteData") {
    return Session::stuck;
  }
  // Without track_activities, version 13 reports no waits.
  const bool hides_waits = found.first().text("state") == "disabled" && other.server_version() < 140000;
  return hides_waits ? Session::unknown : Session::working;
}

void note_closed(Backend backend) {
  closed_backends().add(std::move(backend));
}

void end_closed_backends(Connection& other) {
  closed_backends().end_with([&](const std::vector<Backend>& backends) -> std::size_t {
    std::string any = "false";
    for (const Backend& backend : backends) any += " OR " + backend.condition;
    try {
      // A pooler may have lent one of them to another client since.
      return other
          .query(fmt::format("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = "
                             "session_user AND application_name = {} AND pid <> pg_backend_pid() AND ({})",
                             sql::text(application_name), any))
          .size();
    } catch (const ServerError& error) {
      if (error.kind() == ErrorKind::outage) throw;
      log::warning("cannot end the sessions of lost connections: {}", error.what());
      return 0;
    }
  });
}

}  // namespace tailrace::postgres
