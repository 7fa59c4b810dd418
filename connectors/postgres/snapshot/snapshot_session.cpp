#include "postgres/snapshot/snapshot_session.h"

#include "base/log.h"
#include "base/text.h"
#include "postgres/errors.h"
#include "postgres/snapshot/range_sql.h"
#include "postgres/sql.h"

namespace tailrace::postgres {

SnapshotSession::SnapshotSession(const SourceSettings& settings, const std::string& snapshot_name,
                                 std::stop_token stop)
    : connection_(settings, Connection::Mode::ordinary, std::move(stop)) {
  try {
    // Otherwise a long sort would keep its locks after this process has gone.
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
  bool same = false;
  try {
    same = has_same_columns(table) && has_same_files(table.catalog);
  } catch (const ServerError& error) {
    // No such table, column or schema.
    if (error.code() != "42P01" && error.code() != "42703" && error.code() != "3F000") throw;
  }
  if (!same)
    throw Outage(table.catalog.name.dotted() + " was altered or rewritten after the snapshot was taken");
}

void SnapshotSession::unlock() {
  connection_.query("ROLLBACK TO locked; RELEASE locked");
}

// Planning the query locks the table and its partitions, and resolves every name by today's catalog.
bool SnapshotSession::has_same_columns(const CapturedTable& table) {
  std::vector<std::string> names;
  std::vector<std::string> types_now;
  std::vector<Oid> types_then;
  for (const CatalogColumn& column : table.columns) {
    names.push_back(column.name);
    types_now.push_back(fmt::format("pg_typeof(t.{})", sql::name(column.name)));
    types_then.push_back(column.type);
  }
  const Result result = connection_.query(
      fmt::format("SELECT {}::regclass::oid = {} AND ARRAY[{}]::oid[] = {}, t.* FROM (SELECT) one LEFT JOIN "
                  "(SELECT {} {} LIMIT 0) t ON true",
                  sql::text(sql::name(table.catalog.name)), table.catalog.oid, join(types_now, ", "),
                  sql::oid_array(types_then), sql::names(names), from_clause(table.catalog)));
  int place = 0;
  for (const CatalogColumn& column : table.columns) {
    if (result.table_column(++place) != column.number) return false;
  }
  return result.first().text(0) == "t";
}

// A rewritten table would read as empty.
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
