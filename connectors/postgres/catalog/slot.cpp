#include "postgres/catalog/slot.h"

#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "postgres/client/sql.h"

namespace tailrace::postgres {
namespace {

// A slot has no confirmed position while it is being made. Without pg_read_all_stats, the start of another
// role's transaction is hidden, and all that is known is that it is older than the wait.
constexpr const char* slot_wait_query = R"(
  SELECT holder.pid, gid, coalesce(a.datname, p.database) AS database, coalesce(a.usename, p.owner) AS role,
    a.xact_start IS NOT NULL AS is_exact,
    floor(extract(epoch FROM clock_timestamp() - coalesce(a.xact_start, prepared, own.query_start))) AS age_s
  FROM pg_replication_slots s JOIN pg_stat_activity own ON own.pid = active_pid
    JOIN pg_locks waiter ON waiter.pid = active_pid AND NOT waiter.granted
    JOIN pg_locks holder ON holder.transactionid = waiter.transactionid AND holder.mode = 'ExclusiveLock'
    LEFT JOIN pg_stat_activity a ON a.pid = holder.pid
    LEFT JOIN pg_prepared_xacts p ON p.transaction = holder.transactionid
  WHERE EXISTS (SELECT FROM pg_replication_slots WHERE slot_type = 'logical' AND confirmed_flush_lsn IS NULL)
    AND (slot_name = {} OR temporary AND s.database = current_database() AND own.application_name = {}))";

}  // namespace

std::optional<Finding> find_slot_wait(Connection& connection, const std::string& name) {
  const Result found =
      connection.query(fmt::format(slot_wait_query, sql::text(name), sql::text(application_name)));
  if (found.empty()) return std::nullopt;
  const ResultRow& row = found.first();
  const bool is_prepared = row.is_null("pid");
  const std::string text = fmt::format(
      "the slot cannot be made until a transaction ends: {}, of role {} in database {}, open for {}{} s",
      is_prepared ? "a prepared one" : "that of process " + row.text("pid"), printable(row.text("role")),
      printable(row.text("database")), row.flag("is_exact") ? "" : "at least ", row.integer("age_s"));
  const std::string statement = is_prepared ? "ROLLBACK PREPARED " + printable(sql::text(row.text("gid")))
                                            : "SELECT pg_terminate_backend(" + row.text("pid") + ')';
  return Finding::warning(text, "wait for it; or, to roll it back: " + statement + ';');
}

std::optional<Slot> load_slot(Connection& connection, const std::string& name) {
  // Some columns are read through JSON, because not every version of the server has them.
  const Result found = connection.query(fmt::format(
      "SELECT database, plugin, active_pid, confirmed_flush_lsn, restart_lsn, wal_status = 'lost'"
      " OR to_jsonb(s) ->> 'conflicting' = 'true' OR to_jsonb(s) ->> 'invalidation_reason' IS "
      "NOT NULL AS invalidated, temporary, to_jsonb(s) ->> 'failover' = 'true' AS failover,"
      " to_jsonb(s) ->> 'synced' = 'true' AS synced, safe_wal_size,"
      " coalesce(to_jsonb(s) ->> 'invalidation_reason', CASE WHEN to_jsonb(s) ->> 'conflicting' = 'true'"
      " AND restart_lsn IS NOT NULL THEN 'rows_removed' END) AS reason"
      " FROM pg_replication_slots s WHERE slot_name = {}",
      sql::text(name)));
  if (found.empty()) return std::nullopt;
  const ResultRow& row = found.first();
  const auto room = parse_integer<std::int64_t>(row.text("safe_wal_size"));
  return Slot{
      .database = row.text("database"),
      .plugin = row.text("plugin"),
      .holder_pid = static_cast<int>(row.integer("active_pid")),
      .invalidated = row.flag("invalidated"),
      .confirmed = Lsn::parse(row.text("confirmed_flush_lsn")),
      .restart = Lsn::parse(row.text("restart_lsn")),
      .room_bytes = room ? std::optional<std::uint64_t>(std::max<std::int64_t>(*room, 0)) : std::nullopt,
      .temporary = row.flag("temporary"),
      .failover = row.flag("failover"),
      .synced = row.flag("synced"),
      .invalidation_reason = row.text("reason")};
}

std::optional<Slot> take_over_slot(Connection& connection, const std::string& name) {
  // A walsender whose client has just left ends by itself, so it is given a moment before it is signalled.
  const auto begun = Clock::now();
  for (int signalled = 0;; sleep_for(Milliseconds(10), connection.stop())) {
    std::optional<Slot> slot = load_slot(connection, name);
    if (!slot || slot->holder_pid == 0) return slot;
    if (Clock::now() - begun > std::chrono::seconds(10)) {
      throw Outage(fmt::format("slot {} is held by process {} on the server", name, slot->holder_pid),
                   fmt::format("SELECT pg_terminate_backend({});", slot->holder_pid));
    }
    if (Clock::now() - begun < wait_slice || std::exchange(signalled, slot->holder_pid) == slot->holder_pid)
      continue;
    log::info("ending process {} on the server, which still holds slot {}", slot->holder_pid, name);
    connection.query(fmt::format(
        "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE pid = {} AND usename = session_user"
        " AND application_name = {}",
        slot->holder_pid, sql::text(application_name)));
  }
}

CreatedSlot create_slot(Connection& replication, Connection& other, const std::string& name,
                        SlotOptions options) {
  std::string tail = options.export_snapshot ? "EXPORT_SNAPSHOT" : "NOEXPORT_SNAPSHOT";
  if (options.failover && replication.server_version() >= failover_slots_version) {
    tail = fmt::format("(SNAPSHOT '{}', FAILOVER true)", options.export_snapshot ? "export" : "nothing");
  }
  log::info("creating {}slot {}, once the transactions now writing have ended",
            options.temporary ? "temporary " : "", name);
  auto look_at = Clock::now() + std::chrono::seconds(1);
  const auto report_wait = [&] {
    if (Clock::now() < look_at) return;
    const std::optional<Finding> wait = find_slot_wait(other, name);
    if (wait) heed({*wait});
    look_at = Clock::now() + std::chrono::seconds(wait ? 30 : 1);
  };
  const Result created =
      replication.query(fmt::format("CREATE_REPLICATION_SLOT {} {}LOGICAL pgoutput {}", sql::name(name),
                                    options.temporary ? "TEMPORARY " : "", tail),
                        report_wait);
  return {Lsn::of(created.first().text("consistent_point")), created.first().text("snapshot_name")};
}

}  // namespace tailrace::postgres
