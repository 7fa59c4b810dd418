#include "postgres/log/live_server.h"

#include <fmt/core.h>

#include <algorithm>

#include "postgres/catalog/server.h"
#include "postgres/catalog/types.h"
#include "postgres/client/copy_rows.h"
#include "postgres/client/errors.h"
#include "postgres/client/sql.h"
#include "postgres/snapshot/row_sql.h"

namespace tailrace::postgres {
namespace {

// Each table has a transaction of its own, so that only one is locked at a time. The COPY is sent before the
// lock's answer is known, so it has a condition that keeps it from running on whatever has taken the name.
std::string statements_for(const RowRequest& request) {
  std::vector<std::string> names;
  names.reserve(request.columns.size());
  for (const CatalogColumn& column : request.columns) names.push_back(column.name);
  return fmt::format("BEGIN READ ONLY; {}; {}; COPY (SELECT {} {} WHERE {} AND {}) TO STDOUT; ROLLBACK;",
                     request.may_wait ? brief_lock_waits : "SET LOCAL lock_timeout = 1",
                     lock_query(request.table, request.columns), sql::names(names),
                     from_clause(request.table), has_its_name(request.table),
                     key_list_condition(request.table, request.key, request.keys));
}

// Returns nothing if the error is not the table's own.
std::optional<RowRequest::Outcome> outcome_of(const ServerError& error, const RowRequest& request,
                                              bool has_changed) {
  constexpr std::string_view insufficient_privilege = "42501";
  if (error.is_lock_wait()) return RowRequest::Outcome::locked;
  if (has_changed || error.is_stale_name()) return RowRequest::Outcome::table_changed;
  if (error.code() != insufficient_privilege) return std::nullopt;
  return request.is_fresh ? RowRequest::Outcome::refused : RowRequest::Outcome::table_changed;
}

}  // namespace

std::optional<CatalogTable> LiveServer::table(Oid oid, Partitions partitions) {
  auto found = load_tables(catalog_, {&oid, 1}, partitions).extract(oid);
  return found ? std::optional(std::move(found.mapped())) : std::nullopt;
}

std::map<Oid, CatalogTable> LiveServer::tables_among(const std::vector<Oid>& oids) {
  return load_tables(catalog_, oids, Partitions::skip);
}

std::optional<TableName> LiveServer::partition_root(Oid oid) {
  const Result root = catalog_.query_prepared(
      "SELECT nspname, relname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace"
      " WHERE c.oid = (SELECT pg_partition_root($1)::oid) AND c.oid <> $1",
      oid);
  if (root.empty()) return std::nullopt;
  return TableName{root.first().text("nspname"), root.first().text("relname")};
}

std::set<Oid> LiveServer::dropped_among(const std::vector<Oid>& tables) {
  std::set<Oid> dropped;
  for (const ResultRow& row : catalog_.query(
           fmt::format("SELECT unnest({}) AS oid EXCEPT SELECT oid FROM pg_class", sql::oid_array(tables)))) {
    dropped.insert(row.oid("oid"));
  }
  return dropped;
}

TypeCatalog LiveServer::types(std::span<const Oid> oids) {
  return load_types(catalog_, oids);
}

Oid LiveServer::type_named(const TableName& name) {
  return find_type(catalog_, name);
}

LaterChanges LiveServer::changes_after(std::uint32_t xid, Oid table, const std::vector<Oid>& enums) {
  // A row's xmin is the transaction that last wrote it. One from before a wraparound can have a negative age.
  constexpr const char* query = R"(
    SELECT kind, name, type, xid FROM (
      SELECT 'c', attname::text, 0::oid, xmin FROM pg_attribute WHERE attrelid = {0} AND attnum > 0
      UNION ALL SELECT 'k', '', 0::oid, xmin FROM pg_index WHERE indrelid = {0} AND indisunique
      UNION ALL SELECT 'e', '', enumtypid, xmin FROM pg_enum WHERE enumtypid = ANY ({1})
    ) changes (kind, name, type, xid) WHERE age(xid) >= 0 AND age(xid) < age('{2}'::xid) ORDER BY age(xid) DESC)";
  LaterChanges changes;
  for (const ResultRow& row : catalog_.query(fmt::format(query, table, sql::oid_array(enums), xid))) {
    if (!changes.first_xid) changes.first_xid = row.oid("xid");
    const char kind = row.letter("kind");
    if (kind == 'c') changes.columns.insert(row.text("name"));
    if (kind == 'k') changes.has_keys = true;
    if (kind == 'e') changes.enums.insert(row.oid("type"));
  }
  return changes;
}

std::vector<RowRequest::Outcome> LiveServer::read_rows(std::span<const RowRequest> requests,
                                                       const TakeRow& take) {
  check_stop(catalog_.stop());
  std::string statements;
  for (const RowRequest& request : requests) statements += statements_for(request);
  catalog_.send(statements);

  std::vector<RowRequest::Outcome> outcomes;
  for (const RowRequest& request : requests) {
    bool has_changed = false;
    try {
      catalog_.next_result();  // BEGIN
      catalog_.next_result();  // SET
      has_changed = !is_as_described(catalog_.next_result(), request.columns);
      CopyRows rows(catalog_);
      rows.await(request.columns.size());
      while (rows.next()) {
        if (!has_changed) take(request, rows.cells());
      }
      catalog_.next_result();  // ROLLBACK
    } catch (const ServerError& error) {
      const std::optional<RowRequest::Outcome> outcome = outcome_of(error, request, has_changed);
      if (!outcome) throw;
      catalog_.query("ROLLBACK");
      outcomes.push_back(*outcome);
      return outcomes;
    }
    outcomes.push_back(has_changed ? RowRequest::Outcome::table_changed : RowRequest::Outcome::done);
  }
  catalog_.next_result();
  return outcomes;
}

Lsn LiveServer::log_end() {
  return reachable_wal_end(catalog_);
}

void LiveServer::check_not_synchronous() {
  avoid_counting_as_standby(catalog_);
}

void LiveServer::watch_timeline(std::unique_ptr<Connection> replication, std::string timeline) {
  replication_ = std::move(replication);
  timeline_ = std::move(timeline);
}

void LiveServer::check_timeline(Lsn lsn) {
  if (!replication_ || lsn <= on_timeline_until_) return;
  // The end is read first, so all that was replayed by then lies on the timeline that is read next.
  const Lsn replayed = wal_end(*replication_);
  const std::string now = replication_->query("IDENTIFY_SYSTEM").first().text("timeline");
  if (now != timeline_) throw Outage("the server has gone on to timeline " + now);
  on_timeline_until_ = std::max(lsn, replayed);
}

}  // namespace tailrace::postgres
