#include "postgres/backfill/catalog_watch.h"

#include <algorithm>
#include <utility>

#include <fmt/core.h>
#include "postgres/preflight/standbys.h"
#include "postgres/preflight/table_parts.h"
#include "postgres/publication/inserts_publication.h"
#include "postgres/publication/publisher.h"

namespace tailrace::postgres {
namespace {

// Hashes everything in the catalog that the capture plan and the tables' fingerprints depend on, and locks no
// table. A catalog row's xmin stands for its content, since it changes with every update.
constexpr const char* fingerprint_query = R"(
  SELECT sum(hashtextextended(fact, 0)) FROM (
    SELECT concat_ws(' ', c.oid, c.xmin, nspname, nspacl)
    FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
    WHERE relkind IN ('r', 'p', 'f') AND relpersistence <> 't' AND nspname !~ '^pg_'
    UNION ALL SELECT sum(hashoidextended(attrelid, a.xmin::text::int8))::text
      FROM pg_attribute a JOIN pg_class c ON c.oid = attrelid
      WHERE attnum > 0 AND relkind IN ('r', 'p', 'c', 'v', 'm', 'f') AND relpersistence <> 't' AND NOT relispartition
    UNION ALL SELECT concat_ws(' ', oid, xmin) FROM pg_enum
    UNION ALL SELECT concat_ws(' ', indexrelid, i.xmin) FROM pg_index i JOIN pg_class c ON c.oid = indrelid
      WHERE indisunique AND relkind IN ('r', 'p') AND relpersistence <> 't'
    UNION ALL SELECT concat_ws(' ', inhrelid, xmin) FROM pg_inherits
    UNION ALL SELECT concat_ws(' ', oid, xmin) FROM pg_publication
    UNION ALL SELECT concat_ws(' ', oid, xmin) FROM pg_publication_rel
    UNION ALL SELECT concat_ws(' ', oid, rolbypassrls) FROM pg_roles WHERE pg_has_role(oid, 'USAGE')
    {}
  ) facts (fact))";

std::string fingerprint_of_catalog(Connection& connection) {
  const char* schemas = connection.server_version() >= column_lists_version
                            ? "UNION ALL SELECT oid::text FROM pg_publication_namespace"
                            : "";
  return connection.query(fmt::format(fingerprint_query, schemas)).first().text(0);
}

std::map<TableName, std::string> ids_of_present(const TableStates& stored) {
  std::map<TableName, std::string> ids;
  for (const auto& [name, table] : stored) {
    if (table.is_captured()) ids.emplace_hint(ids.end(), name, table.id);
  }
  return ids;
}

}  // namespace

CatalogWatch::CatalogWatch(const Settings& settings, const Preflight& preflight, CaptureFilter& filter,
                           std::stop_token stop)
    : settings_(settings),
      filter_(filter),
      connection_(settings.source, Connection::Mode::ordinary, std::move(stop)),
      publishing_(preflight.publishing),
      column_rules_(preflight.column_rules),
      reported_(preflight.findings),
      awaits_standbys_(preflight.awaits_standbys),
      standbys_reported_(preflight.findings) {
  ensure_same_server(connection_, preflight.server);
}

std::optional<std::vector<TablePtr>> CatalogWatch::look(const TableStates& stored) {
  if (awaits_standbys_) standbys_reported_.log_new(check_awaited_standbys(connection_));
  check_inserts_still_wait(connection_, publishing_);
  const std::string fingerprint = fingerprint_of_catalog(connection_);
  // The stream also adds tables to the state. Such a table may have come and gone between two looks, leaving
  // the fingerprint as it was.
  std::map<TableName, std::string> present = ids_of_present(stored);
  // So may a column.
  const auto has_logged_columns = [](const auto& table) {
    return table.second.is_captured() && !table.second.fingerprint.logged_columns.empty();
  };
  if (fingerprint == fingerprint_ && present == present_ && std::ranges::none_of(stored, has_logged_columns))
    return std::nullopt;
  fingerprint_ = fingerprint;
  present_ = std::move(present);

  read_consistently(connection_, [&] { plan(stored); });
  for (const auto& [name, table] : plan_.captured) {
    if (table.inserts_only) filter_.take_inserts_of(name);
  }
  if (!publish()) fingerprint_.clear();
  std::vector<TablePtr> schemas;
  read_consistently(connection_, [&] {
    schemas = list_schemas(connection_, plan_, publishing_, stored, settings_.tables);
  });
  reported_.log_new(plan_.findings);
  return schemas;
}

void CatalogWatch::reload_publications() {
  if (publishing_.publication) reload_publication(connection_, publishing_.name, *publishing_.publication);
  reload_inserts_publication(connection_, publishing_);
}

void CatalogWatch::plan(const TableStates& stored) {
  reload_publications();
  const Server server = load_server(connection_);
  plan_ = plan_capture(connection_, {TableSelection(settings_.tables), TableRules(settings_.tables), stored,
                                     server, publishing_, *column_rules_, CaptureRequest::Moment::running});
}

// Returns false if some table has to wait for the next look.
bool CatalogWatch::publish() {
  const PublishOutcome outcome = publish_exactly(connection_, publishing_, plan_.captured);
  plan_.postpone(outcome.locked);
  for (const TableName& name : outcome.changed) plan_.captured.erase(name);
  for (const TableName& name : outcome.still_published)
    plan_.findings.push_back(still_published_warning(name, publishing_.name));
  if (outcome.has_altered) reload_publications();
  plan_.with_gaps = outcome.added;
  return outcome.is_complete();
}

void CatalogWatch::capture() {
  filter_.leave_out(plan_.left_out);
}

}  // namespace tailrace::postgres
