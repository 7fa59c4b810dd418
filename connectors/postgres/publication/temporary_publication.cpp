#include "postgres/publication/temporary_publication.h"

#include "base/error.h"
#include "base/log.h"
#include "postgres/catalog/publication.h"

namespace tailrace::postgres {

std::string temporary_name(const Connection& replication) {
  return fmt::format("tailrace_passing_{}", replication.backend_pid());
}

TemporaryPublication::TemporaryPublication(const SourceSettings& settings, const Connection& replication)
    : settings_(settings), name_(temporary_name(replication)) {}

TemporaryPublication::~TemporaryPublication() {
  try {
    // This connection has no stop token, so a short timeout keeps it from delaying the shutdown.
    SourceSettings hurried = settings_;
    hurried.silence_timeout_s = 3;
    Connection connection(hurried, Connection::Mode::ordinary, {});
    drop_publication(connection, name_);
    drop_publication(connection, inserts_publication_name(name_));
  } catch (const Error& error) {
    log::warning("publication {} stays until the next run or `tailrace drop`: {}", name_, error.what());
  }
}

std::vector<std::string> TemporaryPublication::drop_abandoned(Connection& connection) {
  std::vector<std::string> dropped;
  for (const ResultRow& row : connection.query(
           "SELECT pubname FROM pg_publication WHERE pubname ~ '^tailrace_passing_[0-9]+(_inserts)?$' AND "
           "pg_has_role(pubowner, 'USAGE')"
           " AND split_part(pubname, '_', 3) NOT IN (SELECT pid::text FROM pg_stat_activity)")) {
    dropped.push_back(row.text(0));
    drop_publication(connection, dropped.back());
  }
  return dropped;
}

}  // namespace tailrace::postgres
