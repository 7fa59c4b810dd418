#include "mysql/snapshot/consistent_read.h"

#include <algorithm>
#include "base/log.h"
#include "base/text.h"
#include "mysql/errors.h"
#include "mysql/sql.h"
#include "pipeline/source.h"

namespace tailrace::mysql {
namespace {

// Leaves time to cancel the lock within the second.
constexpr Milliseconds lock_time_max{800};
constexpr const char* begin_reading = "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY";

class ReadOpener {
 public:
  ReadOpener(Connection& control, const Server& server, const std::stop_token& stop)
      : control_(control), server_(server), stop_(stop) {}

  std::optional<ConsistentRead> under_lock(const std::vector<TableName>& tables, std::size_t sessions) {
    std::vector<std::string> locks;
    locks.reserve(tables.size());
    for (const TableName& table : tables) locks.push_back(sql_name(table) + " READ");
    ConsistentRead read;
    while (read.sessions.size() < sessions) read.sessions.push_back(open_session());

    // With autocommit off InnoDB takes its own lock too, which waits for prepared XA transactions and, on
    // MariaDB, for open ones. The timeouts free the writers should this process freeze.
    const std::unique_ptr<Connection> locker = control_.open_another(stop_);
    locker->query(
        "SET SESSION autocommit = 0, innodb_table_locks = ON, lock_wait_timeout = 1, "
        "innodb_lock_wait_timeout = 1, wait_timeout = 1");
    const auto deadline = Clock::now() + lock_time_max;
    locker->wire().set_deadline(deadline);
    try {
      locker->query("LOCK TABLES " + join(locks, ", "));
      for (const auto& session : read.sessions) {
        session->wire().set_deadline(deadline);
        session->query(begin_reading);
        session->wire().set_deadline(std::nullopt);
      }
      read.position = load_log_status(*locker, server_).end;
      locker->query("UNLOCK TABLES");
      return read;
    } catch (const Overdue&) {
      // The server does not notice a closed connection while it waits, and writers queue behind the wait.
      control_.kill(locker->thread_id());
    } catch (const ServerError& error) {
      if (error.is_stale_name()) throw Outage("a table was dropped or renamed as the snapshot began");
      if (!error.is_lock_wait() && (!error.is_denial() || server_.flavor == Flavor::mysql)) throw;
    }
    return std::nullopt;
  }

  std::optional<ConsistentRead> without_lock() {
    ConsistentRead read{.position = {.server = control_.server()}};
    Connection& session = *read.sessions.emplace_back(open_session());
    // An XA COMMIT counts for the reported position a moment before it is visible.
    if (!control_.query("XA RECOVER").empty()) return std::nullopt;
    session.query(begin_reading);
    if (!control_.query("XA RECOVER").empty()) return std::nullopt;

    const FilePlace& place = read.position.place = load_snapshot_place(session);
    const auto gtids = control_.query_cell(
        fmt::format("SELECT BINLOG_GTID_POS({}, {})", sql_text(place.file), place.offset));
    if (gtids) read.position.domains = DomainGtids::parse(*gtids);
    return read.position.domains ? std::optional(std::move(read)) : std::nullopt;
  }

 private:
  std::unique_ptr<Connection> open_session() {
    std::unique_ptr<Connection> session = control_.open_another(stop_);
    session->query("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ");
    return session;
  }

  Connection& control_;
  const Server& server_;
  const std::stop_token& stop_;
};

}  // namespace

ConsistentRead begin_consistent_read(Connection& control, const Server& server,
                                     const std::vector<TableName>& tables, std::size_t sessions,
                                     const std::stop_token& stop) {
  ReadOpener opener(control, server, stop);
  const bool lock_is_optional = server.flavor == Flavor::mariadb;
  constexpr int tries_max = 5;
  for (int tries = 1;; ++tries) {
    if (!lock_is_optional || sessions > 1) {
      if (auto read = opener.under_lock(tables, sessions)) return std::move(*read);
    }
    if (auto read = lock_is_optional ? opener.without_lock() : std::nullopt) {
      if (sessions > 1)
        log::warning("snapshot: the tables could not be locked, so one worker reads them all");
      return std::move(*read);
    }
    // A waiting read lock lets new writers pass, so writes that always overlap keep it out for good.
    if (tries == tries_max) {
      throw SnapshotUnavailable(
          "the tables could not be locked for a moment: a long transaction, DDL or ceaseless writes are in "
          "the way");
    }
    log::warning("snapshot: the tables could not be locked; trying again in 1 s");
    sleep_for(Milliseconds(1000), stop);
    check_stop(stop);
  }
}

}  // namespace tailrace::mysql
