#include "postgres/catalog/slot.h"

#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "postgres/client/sql.h"

namespace tailrace::postgres {

std::optional<Slot> load_slot(Connection& connection, const std::string& name) {
  // Some columns are read through JSON, because not every version of the server has them.
  const Result found = connection.query(
      fmt::format("SELECT database, plugin, active_pid, confirmed_flush_lsn, restart_lsn, wal_status = 'lost'"
                  " OR to_jsonb(s) ->> 'conflicting' = 'true' OR to_jsonb(s) ->> 'invalidation_reason' IS "
                  "NOT NULL AS invalidated, temporary, to_jsonb(s) ->> 'failover' = 'true' AS failover,"
                  " to_jsonb(s) ->> 'synced' = 'true' AS synced, safe_wal_size"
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
      .synced = row.flag("synced")};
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

CreatedSlot create_slot(Connection& replication, const std::string& name, SlotOptions options) {
  std::string tail = options.export_snapshot ? "EXPORT_SNAPSHOT" : "NOEXPORT_SNAPSHOT";
  if (options.failover && replication.server_version() >= failover_slots_version) {
    tail = fmt::format("(SNAPSHOT '{}', FAILOVER true)", options.export_snapshot ? "export" : "nothing");
  }
  log::info("creating {}slot {}, once the transactions now writing have ended",
            options.temporary ? "temporary " : "", name);
  const Result created =
      replication.query(fmt::format("CREATE_REPLICATION_SLOT {} {}LOGICAL pgoutput {}", sql::name(name),
                                    options.temporary ? "TEMPORARY " : "", tail));
  return {Lsn::of(created.first().text("consistent_point")), created.first().text("snapshot_name")};
}

}  // namespace tailrace::postgres
