#include "postgres/publication/publication_guard.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/log.h"
#include "postgres/publication/publisher.h"

namespace tailrace::postgres {
namespace {

// Lists the published tables in which some partition, or the table itself, has no replica identity, or has
// one with a generated column that cannot be published. This is only a filter, so that thousands of sound
// tables need not be loaded.
constexpr const char* suspects_query = R"(
  WITH RECURSIVE family (root, oid) AS (
    SELECT prrelid, prrelid FROM pg_publication_rel WHERE prpubid = {publication}
    UNION ALL SELECT root, inhrelid FROM family JOIN pg_inherits ON inhparent = family.oid
      JOIN pg_class c ON c.oid = inhrelid AND relispartition
  ), leaves AS (
    SELECT root, c.oid, relreplident = 'f' AS is_full, indkey FROM family JOIN pg_class c USING (oid)
      LEFT JOIN pg_index ON indrelid = c.oid AND indisvalid AND indimmediate
        AND CASE relreplident WHEN 'd' THEN indisprimary WHEN 'i' THEN indisreplident END
    WHERE relkind = 'r')
  SELECT root FROM leaves WHERE NOT is_full AND indkey IS NULL {generated})";

constexpr const char* generated_suspects_query = R"(
  UNION SELECT root FROM leaves JOIN pg_attribute ON attrelid = leaves.oid AND attgenerated <> ''
  WHERE (is_full OR attnum = ANY (indkey::int2[]))
    AND (attgenerated = 'v' OR (SELECT pubgencols <> 's' FROM pg_publication WHERE oid = {})))";

std::set<Oid> find_suspects(Connection& connection, Oid publication) {
  const bool checks_generated = whole_table(connection.server_version()).stored_generated;
  std::set<Oid> suspects;
  for (const ResultRow& row : connection.query(fmt::format(
           suspects_query, fmt::arg("publication", publication),
           fmt::arg("generated",
                    checks_generated ? fmt::format(generated_suspects_query, publication) : "")))) {
    suspects.insert(row.oid("root"));
  }
  return suspects;
}

}  // namespace

PublicationGuard::PublicationGuard(const SourceSettings& settings, Server server, std::string name,
                                   Oid publication)
    : settings_(settings),
      server_(std::move(server)),
      name_(std::move(name)),
      publication_(publication),
      reported_(Findings()),
      thread_("publication-guard", [this](const std::stop_token& stop) { run(stop); }) {}

// The guard connects only after its first wait, so that if the role is short of connections, the pipeline
// gets them first.
void PublicationGuard::run(const std::stop_token& stop) {
  std::optional<Connection> connection;
  for (int failures = 0; sleep_for(std::chrono::seconds(3), stop);) {
    try {
      if (!connection)
        ensure_same_server(connection.emplace(settings_, Connection::Mode::ordinary, stop), server_);
      look(*connection);
      failures = 0;
    } catch (const Interrupted&) {
      return;
    } catch (const std::exception& error) {
      connection.reset();
      // A single failure is most often an outage, which the pipeline reports itself, so only the second in a
      // row is logged.
      if (++failures != 2) continue;
      const auto* known = dynamic_cast<const Error*>(&error);
      log::warning("cannot look for tables of publication {} that have lost their key: {}{}", name_,
                   error.what(), known != nullptr && !known->fix().empty() ? "; fix: " + known->fix() : "");
    }
  }
}

void PublicationGuard::look(Connection& connection) {
  // The snapshot's text changes only when a writing transaction ends, so an equal text means that no DDL has
  // committed.
  const std::string snapshot = connection.query("SELECT pg_current_snapshot()").first().text(0);
  if (snapshot == clean_at_) return;
  const std::set<TableName> still_published =
      unpublish_unfit(connection, name_, find_suspects(connection, publication_));
  Findings findings;
  for (const TableName& table : still_published) findings.push_back(still_published_warning(table, name_));
  reported_.log_new(findings);
  if (still_published.empty()) clean_at_ = snapshot;
}

}  // namespace tailrace::postgres
