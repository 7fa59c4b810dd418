#include "postgres/client/server_session.h"

#include "connector/closed_sessions.h"
#include "postgres/client/connection.h"
#include "postgres/client/sql.h"

namespace tailrace::postgres {

ServerSession ServerSession::of(Connection& connection) {
  const Result result = connection.query("SELECT pg_backend_pid() AS pid, now(), pg_postmaster_start_time()");
  const ResultRow& row = result.first();
  return {static_cast<int>(row.integer("pid")),
          fmt::format("pid = {} AND backend_start <= {} AND pg_postmaster_start_time() = {}",
                      sql::text(row.text(0)), sql::text(row.text(1)), sql::text(row.text(2)))};
}

SilenceWatch::Session look_at(Connection& other, const ServerSession& session, bool is_streaming) {
  using Session = SilenceWatch::Session;
  const Result found = other.query("SELECT state, wait_event_type, wait_event FROM pg_stat_activity WHERE " +
                                   session.condition);
  if (found.empty()) return Session::stuck;
  const std::string kind = found.first().text("wait_event_type");
  const std::string event = found.first().text("wait_event");
  // A streaming walsender answers every status update while it waits for more log, so silence in that state
  // means a dead link. One that is making a slot on a standby waits in the same way, but is rightly silent.
  if (is_streaming ? kind == "Client" || kind == "Activity"
                   : event == "ClientRead" || event == "ClientWrite" || event == "WalSenderWriteData") {
    return Session::stuck;
  }
  // With track_activities off, version 13 does not report what a session waits for.
  const bool hides_waits = found.first().text("state") == "disabled" && other.server_version() < 140000;
  return hides_waits ? Session::unknown : Session::working;
}

void note_closed(ServerSession session) {
  ClosedSessions<ServerSession>::of_pipeline().add(std::move(session));
}

void end_closed_sessions(Connection& other) {
  ClosedSessions<ServerSession>::of_pipeline().end_with([&](const std::vector<ServerSession>& sessions) {
    std::string any = "false";
    for (const ServerSession& session : sessions) any += " OR " + session.condition;
    // A pooler may have lent one of them to another client since, so the application's name must match too.
    return other
        .query(fmt::format("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = "
                           "session_user AND application_name = {} AND pid <> pg_backend_pid() AND ({})",
                           sql::text(application_name), any))
        .size();
  });
}

}  // namespace tailrace::postgres
