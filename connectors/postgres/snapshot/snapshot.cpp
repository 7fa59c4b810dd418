#include "postgres/snapshot/snapshot.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "postgres/client/sql.h"
#include "postgres/snapshot/copy_reader.h"
#include "postgres/snapshot/row_sql.h"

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

// Large values count too: they are work to share.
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

ExportedSnapshot::ExportedSnapshot(const SourceSettings& settings, const CreatedSlot& slot,
                                   const std::map<TableName, CatalogTable>& tables, Publishing publishing,
                                   const TableStates& stored, std::stop_token stop)
    : settings_(settings),
      stop_(std::move(stop)),
      lsn_(slot.consistent_point),
      anchor_(settings, slot.snapshot_name, stop_),
      name_(anchor_.export_again()),
      xids_(load_xid_bounds(anchor_.connection())),
      follows_log_(publishing.by != Publishing::By::nobody) {
  Connection& connection = anchor_.connection();
  origin_.stamp_read(blank_, connection, lsn_);
  connection.query(brief_lock_waits);  // Nothing watches this session.

  // Listing a publication may lock its tables, until the savepoint is rolled back.
  connection.query("SAVEPOINT describing");
  if (publishing.by == Publishing::By::owner) {
    publishing.publication = load_publication(connection, publishing.name);
  } else {
    publishing.publication.reset();
  }
  tables_ = describe_tables(connection, connection.database(), as_of_snapshot(connection, tables), publishing,
                            stored);
  connection.query("ROLLBACK TO describing");
}

const CapturedTable& ExportedSnapshot::find(const TableName& table) const {
  const auto found = tables_.find(table);
  if (found == tables_.end()) throw Outage(table.dotted() + " appeared while the snapshot was being begun");
  return found->second;
}

Snapshot::Table ExportedSnapshot::describe(const TableName& table) {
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

// It holds each lock only for a moment. A table that is gone counts as empty, and its reader will notice.
TableSize ExportedSnapshot::size_of(const CapturedTable& table) {
  return load_size(anchor_.connection(), table.catalog);
}

std::optional<SnapshotProgress> ExportedSnapshot::plan_by_heap(const CapturedTable& table,
                                                               const SnapshotProgress& stored,
                                                               std::size_t ranges_max, bool sends_updates) {
  Connection& connection = anchor_.connection();
  if (!stored.ranges.empty() && is_heap_order(stored.key_order)) {
    if (!may_read_places(connection, table.catalog)) return std::nullopt;
    auto resumed = resume_heap_read(table.catalog, stored, xids_, sends_updates);
    // Partitions may be dropped more often than the table can be read. Key order outlasts that.
    if (resumed || table.catalog.partitioned) return resumed;
  }
  const TableSize size = size_of(table);
  if (size.is_small() || !may_read_places(connection, table.catalog)) return std::nullopt;
  anchor_.lock(table);
  const bool scattered = is_scattered(connection, table, size);
  anchor_.unlock();
  if (!scattered) return std::nullopt;
  if (connection.server_version() < page_ranges_since_version) ranges_max = 1;
  return begin_heap_read(table.catalog, size, range_count(size, ranges_max), xids_);
}

std::vector<KeyCursor> ExportedSnapshot::split(const TableName& table, std::size_t ranges_max) {
  if (ranges_max < 2) return {};
  const CapturedTable& captured = find(table);
  const TableSize size = size_of(captured);
  const std::size_t ranges = range_count(size, ranges_max);
  if (ranges < 2) return {};
  anchor_.lock(captured);
  std::vector<KeyCursor> cuts = sample_cuts(captured, size, ranges);
  anchor_.unlock();
  return cuts;
}

std::vector<KeyCursor> ExportedSnapshot::sample_cuts(const CapturedTable& table, const TableSize& size,
                                                     std::size_t ranges) {
  constexpr double sampled_bytes_per_range = 128 << 10;
  Connection& connection = anchor_.connection();
  const std::string from =
      sample_clause(connection, table.catalog, size, sampled_bytes_per_range * static_cast<double>(ranges));
  const Result sample =
      connection.query(fmt::format("SELECT {0} {1} ORDER BY {0}", sql::names(table.key.columns), from));
  if (sample.size() < ranges) return {};
  std::vector<KeyCursor> cuts;
  for (std::size_t i = 1; i < ranges; ++i) {
    KeyCursor cut;
    for (int column = 0; column < std::ssize(table.key.columns); ++column) {
      cut.push_back(sample.at(sample.size() * i / ranges).text(column));
    }
    if (std::ranges::all_of(cut, is_utf8)) cuts.push_back(std::move(cut));
  }
  return cuts;
}

std::unique_ptr<RangeReader> ExportedSnapshot::open_reader() {
  auto reader = std::make_unique<CopyReader>(settings_, name_, tables_, by_heap_, blank_, stop_);
  const std::scoped_lock lock(mutex_);
  reader_pids_.push_back(reader->backend_pid());
  return reader;
}

void ExportedSnapshot::watch() {
  if (Clock::now() - watched_at_ < wait_slice * 2) return;
  watched_at_ = Clock::now();
  std::unique_lock lock(mutex_);
  const std::string readers = fmt::format("'{{{}}}'::int[]", fmt::join(reader_pids_, ","));
  lock.unlock();

  // Every writer would queue behind a statement that waits for a reader's lock.
  Connection& connection = anchor_.connection();
  const Result waiting =
      connection.query(fmt::format("SELECT relation::regclass::text FROM pg_locks WHERE NOT granted AND pid "
                                   "<> ALL ({0}) AND pg_blocking_pids(pid) && {0}",
                                   readers));
  if (waiting.empty()) return;
  // A reader may be waiting for the sink, or the server for the next row that it wants, and neither would
  // notice in time.
  connection.query(fmt::format(
      "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE pid = ANY ({}) AND application_name = {}",
      readers, sql::text(application_name)));
  throw Outage(
      fmt::format("the snapshot gave way to a statement that needs {} to itself", waiting.first().text(0)));
}

}  // namespace tailrace::postgres
