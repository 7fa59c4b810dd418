#include "postgres/snapshot/snapshot_session.h"

#include "base/log.h"

#include "postgres/client/errors.h"
#include "postgres/client/sql.h"
#include "postgres/snapshot/row_sql.h"

namespace tailrace::postgres {

SnapshotSession::SnapshotSession(const SourceSettings& settings, const std::string& snapshot_name,
                                 std::stop_token stop)
    : limits_(settings), connection_(settings, Connection::Mode::ordinary, std::move(stop)) {
  connection_.set_lease(limits_.long_lease, false);
  try {
    // Without this setting, a long scan would keep its locks after this process has gone.
    connection_.query("SET client_connection_check_interval = 500");
  } catch (const ServerError& error) {
    if (error.kind() == ErrorKind::outage) throw;
    log::debug("the server cannot watch its connections: {}", error.what());
  }
  try {
    connection_.query("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET TRANSACTION SNAPSHOT " +
                      sql::text(snapshot_name));
  } catch (const ServerError& error) {
    throw Outage(fmt::format("the snapshot is gone: {}", error.what()));
  }
}

std::string SnapshotSession::export_again() {
  return connection_.query("SELECT pg_export_snapshot()").first().text(0);
}

void SnapshotSession::lock(const CapturedTable& table) {
  connection_.query("SAVEPOINT locked");
  // A table with no key keeps the long lease. Its read cannot resume, so a sink that is slower than the short
  // lease would restart it for ever.
  if (!table.key.columns.empty()) connection_.set_lease(limits_.short_lease, true);
  if (!lock_table(connection_, table.catalog, table.columns) || !has_same_files(table.catalog)) {
    throw Outage(table.catalog.name.dotted() + " was altered or rewritten after the snapshot was taken");
  }
}

void SnapshotSession::unlock() {
  connection_.query("ROLLBACK TO locked; RELEASE locked");
}

// Under an older snapshot, a table that was rewritten into new files would read as empty.
bool SnapshotSession::has_same_files(const CatalogTable& table) {
  std::map<Oid, Oid> then;
  for (const CatalogLeaf& leaf : table.leaves) then[leaf.oid] = leaf.file;
  const std::string leaves =
      table.partitioned ? fmt::format("SELECT relid::oid FROM pg_partition_tree({}) WHERE isleaf", table.oid)
                        : fmt::format("SELECT {}::oid", table.oid);
  std::map<Oid, Oid> now;
  for (const ResultRow& row : connection_.query(
           fmt::format("SELECT oid, pg_relation_filenode(oid) AS file FROM ({}) leaf (oid)", leaves))) {
    now[row.oid("oid")] = row.oid("file");
  }
  return now == then;
}

}  // namespace tailrace::postgres
