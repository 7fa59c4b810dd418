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
constexpr std::size_t lockers_max = 16;
constexpr const char* begin_reading = "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY";
constexpr const char* count_xa_commits = "SHOW GLOBAL STATUS LIKE 'Com_xa_commit'";

class ReadOpener {
 public:
  ReadOpener(Connection& control, const Server& server, const std::vector<TableName>& tables,
             const std::stop_token& stop)
      : control_(control), server_(server), stop_(stop) {
    for (const TableName& table : tables) locks_.push_back(sql_name(table) + " READ");
  }

  std::optional<ConsistentRead> under_lock(std::size_t sessions) {
    ConsistentRead read;
    while (read.sessions.size() < sessions) read.sessions.push_back(open_session());
    const std::vector<std::unique_ptr<Connection>> lockers = open_lockers();
    const auto deadline = Clock::now() + lock_time_max;
    const auto share_start = [&](std::size_t locker) {
      return locks_.begin() + static_cast<std::ptrdiff_t>(locker * locks_.size() / lockers.size());
    };
    std::size_t turn = 0;
    try {
      for (; turn < lockers.size(); ++turn) {
        const std::vector<std::string> share(share_start(turn), share_start(turn + 1));
        lockers[turn]->wire().set_deadline(deadline);
        if (!share.empty()) lockers[turn]->query("LOCK TABLES " + join(share, ", "));
      }
      for (const auto& session : read.sessions) {
        session->wire().set_deadline(deadline);
        session->query(begin_reading);
        session->wire().set_deadline(std::nullopt);
      }
      read.position = load_log_status(*lockers.front(), server_).end;
      for (const auto& locker : lockers) locker->query("UNLOCK TABLES");
      return read;
    } catch (const Overdue&) {
      if (turn == lockers.size()) return std::nullopt;
      // The server does not notice a closed connection while it waits, and writers queue behind the wait.
      control_.kill(lockers[turn]->thread_id());
      // Its writers may have been waiting for a table that was locked before it.
      std::rotate(locks_.begin(), share_start(turn), share_start(turn + 1));
    } catch (const ServerError& error) {
      if (error.is_stale_name()) throw Outage("a table was dropped or renamed as the snapshot began");
      if (!error.is_lock_wait() && (!error.is_denial() || server_.flavor == Flavor::mysql)) throw;
    }
    return std::nullopt;
  }

  std::optional<ConsistentRead> without_lock() {
    ConsistentRead read{.position = {.server = control_.server()}};
    Connection& session = *read.sessions.emplace_back(open_session());
    // An XA COMMIT counts for the reported position a moment before it is visible. The count shows
    // one that came and went between the two lists.
    const std::vector<TextRow> commits = control_.query(count_xa_commits);
    if (!control_.query("XA RECOVER").empty()) return std::nullopt;
    session.query(begin_reading);
    if (!control_.query("XA RECOVER").empty() || control_.query(count_xa_commits) != commits)
      return std::nullopt;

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

  // A session that holds one table while it waits for another can close a cycle with a writer, and the server
  // then rolls the writer back. So each table has a session of its own, as far as they can be had.
  std::vector<std::unique_ptr<Connection>> open_lockers() {
    std::vector<std::unique_ptr<Connection>> lockers;
    lockers.push_back(control_.open_another(stop_));
    try {
      while (lockers.size() < std::min(locks_.size(), lockers_max))
        lockers.push_back(control_.open_another(stop_));
    } catch (const Outage& outage) {
      log::warning("snapshot: only {} sessions lock the tables: {}", lockers.size(), outage.what());
    }
    // With autocommit off InnoDB takes its own lock too, which waits for prepared XA transactions and, on
    // MariaDB, for open ones. The timeouts free the writers should this process freeze.
    for (const auto& locker : lockers) {
      locker->query(
          "SET SESSION autocommit = 0, innodb_table_locks = ON, lock_wait_timeout = 1, "
          "innodb_lock_wait_timeout = 1, wait_timeout = 1");
    }
    return lockers;
  }

  Connection& control_;
  const Server& server_;
  const std::stop_token& stop_;
  std::vector<std::string> locks_;  // In the order of the next try.
};

}  // namespace

ConsistentRead begin_consistent_read(Connection& control, const Server& server,
                                     const std::vector<TableName>& tables, std::size_t sessions,
                                     const std::stop_token& stop) {
  ReadOpener opener(control, server, tables, stop);
  const bool lock_is_optional = server.flavor == Flavor::mariadb;
  const bool locks_first = !lock_is_optional || sessions > 1;
  constexpr int tries_max = 5;
  for (int tries = 1;; ++tries) {
    if (locks_first) {
      if (auto read = opener.under_lock(sessions)) return std::move(*read);
    }
    if (auto read = lock_is_optional ? opener.without_lock() : std::nullopt) {
      if (sessions > 1)
        log::warning("snapshot: the tables could not be locked, so one worker reads them all");
      return std::move(*read);
    }
    if (auto read = locks_first ? std::nullopt : opener.under_lock(sessions)) return std::move(*read);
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
