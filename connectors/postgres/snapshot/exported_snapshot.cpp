#include "postgres/snapshot/exported_snapshot.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "postgres/row_sql.h"
#include "postgres/snapshot/copy_reader.h"
#include "postgres/sql.h"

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

}  // namespace

ExportedSnapshot::ExportedSnapshot(const SourceSettings& settings, const CreatedSlot& slot,
                                   const std::map<TableName, CatalogTable>& tables, Publishing publishing,
                                   const TableStates& stored, std::stop_token stop)
    : settings_(settings),
      stop_(std::move(stop)),
      lsn_(slot.consistent_point),
      anchor_(settings, slot.snapshot_name, stop_),
      name_(anchor_.export_again()) {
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

Snapshot::Table ExportedSnapshot::describe(const TableName& table) {
  return tables_.at(table).description();
}

std::vector<KeyCursor> ExportedSnapshot::split(const TableName& table, std::size_t ranges_max) {
  if (ranges_max < 2) return {};
  const CapturedTable& captured = tables_.at(table);
  anchor_.lock(captured);
  std::vector<KeyCursor> cuts = sample_cuts(captured, ranges_max);
  anchor_.unlock();
  return cuts;
}

std::vector<KeyCursor> ExportedSnapshot::sample_cuts(const CapturedTable& table, std::size_t ranges_max) {
  constexpr std::int64_t range_bytes_min = std::int64_t{8} << 20U;
  constexpr double sampled_bytes_per_range = 128 << 10;
  std::vector<Oid> leaves;
  leaves.reserve(table.catalog.leaves.size());
  for (const CatalogLeaf& leaf : table.catalog.leaves) leaves.push_back(leaf.oid);
  Connection& connection = anchor_.connection();
  // Large values lie outside the heap: they are work to share, but no pages to sample.
  const Result sizes = connection.query(fmt::format(
      "SELECT sum(pg_table_size(leaf)) AS whole, sum(pg_relation_size(leaf)) AS heap FROM unnest({}) leaf",
      sql::oid_array(leaves)));
  const std::size_t ranges =
      std::min<std::size_t>(ranges_max, sizes.first().integer("whole") / range_bytes_min);
  if (ranges < 2) return {};

  const double sampled_bytes = sampled_bytes_per_range * static_cast<double>(ranges);
  const double percent =
      100 * sampled_bytes / std::max(sampled_bytes, static_cast<double>(sizes.first().integer("heap")));
  const Result sample =
      connection.query(fmt::format("SELECT {0} {1} TABLESAMPLE SYSTEM ({2}) ORDER BY {0}",
                                   sql::names(table.key.columns), from_clause(table.catalog), percent));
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
  auto reader = std::make_unique<CopyReader>(settings_, name_, tables_, blank_, stop_);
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
  // A reader may be waiting for the sink, or the server for a sort, and neither would notice in time.
  connection.query(fmt::format(
      "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE pid = ANY ({}) AND application_name = {}",
      readers, sql::text(application_name)));
  throw Outage(
      fmt::format("the snapshot gave way to a statement that needs {} to itself", waiting.first().text(0)));
}

}  // namespace tailrace::postgres
