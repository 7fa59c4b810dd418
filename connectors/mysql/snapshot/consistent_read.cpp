#include "mysql/snapshot/consistent_read.h"

#include <algorithm>
#include "base/log.h"
#include "connector/source.h"
#include "mysql/catalog/visibility.h"
#include "mysql/client/errors.h"
#include "mysql/client/sql.h"

namespace tailrace::mysql {
namespace {

// Leaves time to cancel the lock within the second.
constexpr Milliseconds lock_time_max{800};
constexpr std::size_t lockers_max = 16;
constexpr const char* begin_reading = "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY";

// On MariaDB an XA COMMIT counts for the reported position a moment before it is visible. The count shows one
// that came and went between the two lists.
class XaWatch {
 public:
  explicit XaWatch(Connection& control)
      : control_(control), commits_(count_commits()), began_clear_(is_clear()) {}

  bool saw_none() { return began_clear_ && is_clear() && count_commits() == commits_; }

 private:
  std::vector<TextRow> count_commits() { return control_.query("SHOW GLOBAL STATUS LIKE 'Com_xa_commit'"); }
  bool is_clear() { return control_.query("XA RECOVER").empty(); }

  Connection& control_;
  std::vector<TextRow> commits_;
  bool began_clear_;
};

class ReadOpener {
 public:
  ReadOpener(Connection& control, const Server& server, std::vector<TableName> tables,
             const FindWritten& find_written, const std::stop_token& stop)
      : control_(control),
        server_(server),
        find_written_(find_written),
        stop_(stop),
        tables_(std::move(tables)),
        locks_wanted_(tables_.size() <= lockers_max ? tables_.size() : 0) {}

  std::optional<ConsistentRead> under_lock(std::size_t sessions) {
    constexpr int rounds_max = 8;
    for (int round = 0; round < rounds_max; ++round, check_stop(stop_)) {
      std::optional<Begun> begun = begin(sessions);
      if (!begun) break;
      if (begun->locked == tables_.size()) return std::move(begun->read);
      if (!find_written_) {
        log::info("snapshot: there are more tables than locks, so one worker reads them all");
        begun->read.sessions.resize(1);
        return std::move(begun->read);
      }
      // The writers that were held up catch up, and the server frees the lockers' connections.
      sleep_for(wait_slice + begun->held, stop_);
      if (others_were_still(*begun)) return std::move(begun->read);
    }
    // A session that was overdue may be one whose link is dead. The others need only a moment to go.
    sleep_for(wait_slice, stop_);
    end_closed_threads(control_);
    return std::nullopt;
  }

  std::optional<ConsistentRead> without_lock() {
    ConsistentRead read{.position = {.server = control_.server()}};
    Connection& session = *read.sessions.emplace_back(open_session());
    XaWatch xa(control_);
    session.query(begin_reading);
    if (!xa.saw_none()) return std::nullopt;

    const FilePlace& place = read.position.place = load_snapshot_place(session);
    const auto gtids = control_.query_cell(
        fmt::format("SELECT BINLOG_GTID_POS({}, {})", sql_text(place.file), place.offset));
    if (gtids) read.position.domains = DomainGtids::parse(*gtids);
    return read.position.domains ? std::optional(std::move(read)) : std::nullopt;
  }

 private:
  struct Begun {
    ConsistentRead read;
    std::size_t locked = 0;  // How many of the first tables.
    Milliseconds held{};
    // The sessions see every transaction before the one, and none after the other; and so does the position.
    LogPosition doubt_from;
    LogPosition doubt_until;
  };

  std::optional<Begun> begin(std::size_t sessions) {
    Begun begun;
    while (begun.read.sessions.size() < sessions) begun.read.sessions.push_back(open_session());
    const std::vector<std::unique_ptr<Connection>> lockers = open_lockers();
    const std::size_t locks = std::min(locks_wanted_, lockers.size());
    const auto began_at = Clock::now();
    const auto deadline = began_at + lock_time_max;
    for (const auto& locker : lockers) locker->wire().set_deadline(deadline);
    try {
      for (std::size_t& turn = begun.locked; turn < locks; ++turn)
        lockers[turn]->query(fmt::format("LOCK TABLES {} READ", sql_name(tables_[turn])));
      if (!begin_sessions(begun, *lockers.front(), deadline)) return std::nullopt;
      // Only a lock that can still be released is known to have lasted.
      for (const auto& locker : lockers) locker->query("UNLOCK TABLES");
      begun.held = std::chrono::ceil<Milliseconds>(Clock::now() - began_at);
      return begun;
    } catch (const Overdue&) {
      if (begun.locked == locks) return std::nullopt;
      // The server does not notice a closed connection while it waits, and writers queue behind the wait.
      control_.kill(lockers[begun.locked]->thread_id());
      // Its writers may have been waiting for a table that was locked before it.
      lock_first(begun.locked);
    } catch (const ServerError& error) {
      if (error.is_stale_name()) throw Outage("a table was dropped or renamed as the snapshot began");
      if (!error.is_lock_wait() && (!error.is_denial() || server_.flavor == Flavor::mysql)) throw;
    }
    return std::nullopt;
  }

  bool begin_sessions(Begun& begun, Connection& locker, Clock::time_point deadline) {
    const bool has_doubt = begun.locked < tables_.size();
    std::optional<XaWatch> xa;
    if (has_doubt && server_.flavor == Flavor::mariadb) xa.emplace(control_);
    if (has_doubt) begun.doubt_from = find_visible_position(locker, deadline);
    for (const auto& session : begun.read.sessions) {
      session->wire().set_deadline(deadline);
      session->query(begin_reading);
      session->wire().set_deadline(std::nullopt);
    }
    begun.read.position = load_log_status(locker, server_).end;
    // The position's GTIDs may have been read after its place.
    if (has_doubt) begun.doubt_until = log_end_place(locker);
    return !xa || xa->saw_none();
  }

  LogPosition log_end_place(Connection& connection) const {
    return {.server = connection.server(), .place = load_log_status(connection, server_).end.place};
  }

  // A recent position, before which every transaction is visible.
  LogPosition find_visible_position(Connection& locker, Clock::time_point deadline) {
    LogPosition end = load_log_status(locker, server_).end;
    CommitHorizon horizon(control_, server_);
    for (horizon.set(); !horizon.is_passed() || horizon.needs_lock(); sleep_for(Milliseconds(1), stop_)) {
      // An executed GTID is visible, but the server has to search its file for the others.
      if (end.gtids) {
        end.place.offset = first_event_offset;
        return end;
      }
      if (Clock::now() >= deadline) throw Overdue();
    }
    return {.server = end.server, .place = end.place};
  }

  // Those that were not are locked first from now on.
  bool others_were_still(const Begun& begun) {
    const std::set<TableName> written = find_written_(begun.doubt_from, begun.doubt_until);
    bool still = true;
    for (std::size_t i = begun.locked; i < tables_.size(); ++i) {
      if (!written.contains(tables_[i])) continue;
      still = false;
      if (i >= locks_wanted_) locks_wanted_ = std::min(locks_wanted_ + 1, lockers_max);
      lock_first(i);
    }
    if (!still) log::debug("snapshot: tables were written as it began; trying with {} locked", locks_wanted_);
    return still;
  }

  void lock_first(std::size_t index) {
    const auto table = tables_.begin() + static_cast<std::ptrdiff_t>(index);
    std::rotate(tables_.begin(), table, table + 1);
  }

  std::unique_ptr<Connection> open_session() {
    std::unique_ptr<Connection> session = control_.open_another(stop_);
    session->query("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ");
    session->set_lease(session->limits().long_lease);
    return session;
  }

  // A session that holds one table while it waits for another can close a cycle with a writer, and the server
  // then rolls the writer back. So no session ever locks two.
  std::vector<std::unique_ptr<Connection>> open_lockers() {
    std::vector<std::unique_ptr<Connection>> lockers;
    lockers.push_back(control_.open_another(stop_));
    try {
      while (lockers.size() < locks_wanted_) lockers.push_back(control_.open_another(stop_));
    } catch (const Outage& outage) {
      log::warning("snapshot: only {} tables can be locked at once: {}", lockers.size(), outage.what());
    }
    // With autocommit off InnoDB takes its own lock too, which waits for prepared XA transactions and, on
    // MariaDB, for open ones. The timeouts free the writers should this process freeze or be cut off.
    for (const auto& locker : lockers) {
      locker->query(
          "SET SESSION autocommit = 0, innodb_table_locks = ON, lock_wait_timeout = 1, "
          "innodb_lock_wait_timeout = 1, wait_timeout = 1, net_read_timeout = 1, net_write_timeout = 1");
    }
    return lockers;
  }

  Connection& control_;
  const Server& server_;
  const FindWritten& find_written_;
  const std::stop_token& stop_;
  std::vector<TableName> tables_;  // In the order of the next try,
  std::size_t locks_wanted_;       // which locks this many.
};

}  // namespace

ConsistentRead begin_consistent_read(Connection& control, const Server& server,
                                     const std::vector<TableName>& tables, std::size_t sessions,
                                     const FindWritten& find_written, const std::stop_token& stop) {
  ReadOpener opener(control, server, tables, find_written, stop);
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
