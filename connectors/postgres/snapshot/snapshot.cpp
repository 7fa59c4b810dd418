#include "postgres/snapshot/snapshot.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "connector/table_lock.h"
#include "postgres/client/sql.h"
#include "postgres/snapshot/key_cuts.h"
#include "postgres/snapshot/row_sql.h"
#include "postgres/snapshot/table_scan.h"

namespace tailrace::postgres {
namespace {

std::map<TableName, CatalogTable> as_of_snapshot(Connection& connection,
                                                 const std::map<TableName, CatalogTable>& tables) {
  std::vector<Oid> oids;
  oids.reserve(tables.size());
  for (const auto& [name, table] : tables) oids.push_back(table.oid);
  std::map<Oid, CatalogTable> found = load_tables(connection, oids);
  std::map<TableName, CatalogTable> result;
  for (const auto& [name, table] : tables) {
    if (found[table.oid].name != name)
      throw Outage(name.dotted() + " was dropped or renamed before the snapshot");
    result.emplace(name, std::move(found[table.oid]));
  }
  return result;
}

// The size includes TOAST, since large values are work that the workers should share.
std::size_t range_count(const TableSize& size, std::size_t ranges_max) {
  constexpr std::int64_t range_bytes_min = std::int64_t{8} << 20U;
  return std::clamp<std::size_t>(size.bytes / range_bytes_min, 1, ranges_max);
}

XidBounds load_xid_bounds(Connection& connection) {
  const Result result = connection.query(
      "SELECT pg_snapshot_xmin(s) AS low, pg_snapshot_xmax(s) AS high FROM pg_current_snapshot() s");
  return {static_cast<std::uint64_t>(result.first().integer("low")),
          static_cast<std::uint64_t>(result.first().integer("high"))};
}

}  // namespace

// Reads each range with one COPY on a session of its own, and holds the table's lock only meanwhile.
class PostgresSnapshot::Reader final : public RangeReader {
 public:
  explicit Reader(const PostgresSnapshot& snapshot)
      : snapshot_(snapshot),
        session_(snapshot.settings_, snapshot.name_, snapshot.stop_),
        change_(snapshot.blank_) {}

  int backend_pid() { return session_.connection().backend_pid(); }

  void start(const TableName& table, const KeyRange& range) override {
    const CapturedTable& captured = snapshot_.tables_.at(table);
    change_.table = captured.decoder.schema();
    session_.lock(captured);
    rows_.start(captured, {range}, snapshot_.by_heap_.contains(table) ? ScanOrder::heap : ScanOrder::key);
  }

  const Change* next() override {
    if (!rows_.next()) {
      session_.unlock();
      return nullptr;
    }
    arena_.reset();
    change_.after = rows_.decode(arena_);
    return &change_;
  }

  KeyCursor cursor() const override { return rows_.cursor(); }

 private:
  const PostgresSnapshot& snapshot_;
  SnapshotSession session_;
  TableScan rows_{session_.connection()};
  Arena arena_;
  Change change_;
};

PostgresSnapshot::PostgresSnapshot(const SourceSettings& settings, const CreatedSlot& slot,
                                   const std::map<TableName, CatalogTable>& tables, Publishing publishing,
                                   const TableStates& stored, std::stop_token stop)
    : settings_(settings),
      stop_(std::move(stop)),
      lsn_(slot.consistent_point),
      control_(settings, slot.snapshot_name, stop_),
      name_(control_.export_again()),
      xids_(load_xid_bounds(control_.connection())),
      follows_log_(publishing.by != Publishing::By::nobody) {
  Connection& connection = control_.connection();
  blank_ = read_at(connection, lsn_, origin_);
  // watch() covers only the readers, so this session must not wait long for a lock.
  connection.query(brief_lock_waits);

  // Loading a table's row filter locks it. Rolling back to the savepoint releases those locks.
  connection.query("SAVEPOINT describing");
  if (publishing.by == Publishing::By::owner) {
    publishing.load(connection);
  } else {
    publishing.publication.reset();
  }
  tables_ = describe_tables(connection, connection.database(), as_of_snapshot(connection, tables), publishing,
                            stored);
  connection.query("ROLLBACK TO describing");
}

const CapturedTable& PostgresSnapshot::find(const TableName& table) const {
  const auto found = tables_.find(table);
  if (found == tables_.end()) throw Outage(table.dotted() + " appeared while the snapshot was being begun");
  return found->second;
}

Snapshot::Table PostgresSnapshot::describe(const TableName& table) {
  const CapturedTable& captured = find(table);
  Table description = captured.description();
  description.plan_by_storage = [this, &captured](const SnapshotProgress& stored, std::size_t ranges_max,
                                                  bool sends_updates) {
    auto progress = plan_by_heap(captured, stored, ranges_max, sends_updates && follows_log_);
    if (progress) by_heap_.insert(captured.catalog.name);
    return progress;
  };
  return description;
}

// This holds each lock only for a moment. A table that is gone counts as empty, and its reader will notice
// that it is gone.
TableSize PostgresSnapshot::size_of(const CapturedTable& table) {
  return load_size(control_.connection(), table.catalog);
}

std::optional<SnapshotProgress> PostgresSnapshot::plan_by_heap(const CapturedTable& table,
                                                               const SnapshotProgress& stored,
                                                               std::size_t ranges_max, bool sends_updates) {
  Connection& connection = control_.connection();
  if (!stored.ranges.empty() && is_heap_order(stored.key_order)) {
    if (!may_read_row_locations(connection, table.catalog)) return std::nullopt;
    auto resumed = resume_heap_read(table.catalog, stored, xids_, sends_updates);
    // A dropped partition restarts a read by pages, and that could happen so often that the read never ends.
    // Key order is not affected.
    if (resumed || table.catalog.partitioned) return resumed;
  }
  const TableSize size = size_of(table);
  if (size.is_small() || !may_read_row_locations(connection, table.catalog)) return std::nullopt;
  control_.lock(table);
  const bool scattered = is_scattered(connection, table, size);
  control_.unlock();
  if (!scattered) return std::nullopt;
  if (connection.server_version() < page_ranges_since_version) ranges_max = 1;
  return begin_heap_read(table.catalog, size, range_count(size, ranges_max), xids_);
}

std::vector<KeyCursor> PostgresSnapshot::split(const TableName& table, std::size_t ranges_max) {
  if (ranges_max < 2) return {};
  const CapturedTable& captured = find(table);
  const TableSize size = size_of(captured);
  const std::size_t ranges = range_count(size, ranges_max);
  if (ranges < 2) return {};
  control_.lock(captured);
  std::vector<KeyCursor> cuts = find_key_cuts(control_.connection(), captured, size, ranges);
  control_.unlock();
  return cuts;
}

std::unique_ptr<RangeReader> PostgresSnapshot::open_reader() {
  auto reader = std::make_unique<Reader>(*this);
  const Lock lock(mutex_);
  reader_pids_.push_back(reader->backend_pid());
  return reader;
}

std::string PostgresSnapshot::reader_pids_sql() {
  const Lock lock(mutex_);
  return fmt::format("'{{{}}}'::int[]", fmt::join(reader_pids_, ","));
}

void PostgresSnapshot::watch() {
  if (Clock::now() - watched_at_ < blocked_ddl_interval) return;
  watched_at_ = Clock::now();
  const std::string readers = reader_pids_sql();

  // Look for a statement that waits for a reader's lock.
  Connection& connection = control_.connection();
  const Result waiting =
      connection.query(fmt::format("SELECT relation::regclass::text FROM pg_locks WHERE NOT granted AND pid "
                                   "<> ALL ({0}) AND pg_blocking_pids(pid) && {0}",
                                   readers));
  if (waiting.empty()) return;
  // The readers' sessions are ended because a reader that waits for the sink, or a server that is scanning
  // for the next row, would not let go of the lock in time.
  give_way_for(waiting.first().text(0), [&] {
    connection.query(
        fmt::format("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE pid = ANY ({}) AND "
                    "application_name = {}",
                    readers, sql::text(application_name)));
  });
}

}  // namespace tailrace::postgres
