#include "postgres/preflight/capture_plan.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "connector/preflight.h"
#include "postgres/client/sql.h"
#include "postgres/preflight/obstacles.h"
#include "postgres/preflight/publication_coverage.h"
#include "postgres/publication/replica_identity.h"

namespace tailrace::postgres {
namespace {

Finding leaving_out(const TableName& table, Finding finding) {
  finding.left_out = table;
  return finding;
}

class Planner : FindingKeeper {
 public:
  explicit Planner(const CaptureRequest& request) : request_(request), publishing_(request.publishing) {}

  void note_columns(const std::map<Oid, CatalogTable>& tables) {
    std::vector<TablePtr> shapes;
    shapes.reserve(tables.size());
    for (const auto& [oid, table] : tables)
      shapes.push_back(std::make_shared<const TableSchema>(shape_of(request_, table)));
    request_.column_rules.note_catalog(shapes);
  }

  void consider(CatalogTable table) {
    if (is_services_own(table)) {
      plan_.left_out.insert(table.name);
      const std::string text =
          fmt::format("schema {} is left out: it is {}'s own, and no publication has its tables",
                      table.name.schema, name_of(request_.server.service));
      if (reported_.insert(text).second) add({Finding::ok(text)});
      return;
    }
    table.inserts_only = takes_only_inserts(request_, table);
    check_fit(table);
    const std::optional<Obstacle> in_table = find_obstacle(request_, table);
    const std::optional<Obstacle> unpublished = unpublished_obstacle(request_, table);
    const std::vector<Obstacle> barriers = access_obstacles(request_, table);
    if (in_table || unpublished || (!barriers.empty() && request_.has_position() && !was_captured(table))) {
      std::vector<Obstacle> all = barriers;
      if (in_table) all.push_back(*in_table);
      if (unpublished) all.push_back(*unpublished);
      Obstacle obstacle = joined(all);
      offer_append_only(request_, table, obstacle.fix);
      leave_out(table.name, obstacle);
      if (!in_table || request_.stored.contains(table.name) || request_.selection.names(table.name))
        plan_.awaited.push_back(findings().back());
      return;
    }
    if (waits_for_inserts_publication(table)) return;
    plan_.captured.emplace(table.name, table);
    for (const Obstacle& barrier : barriers) {
      if (!reported_.insert(barrier.why).second) continue;
      if (request_.moment == Moment::first_start) {
        problem(barrier.why, barrier.fix);
      } else {
        warn(barrier.why + ", which backfills, repairs and updates of rows with large values need",
             barrier.fix);
      }
    }
    check_content(table);
  }

  void leave_out(const TableName& name, const Obstacle& obstacle) {
    plan_.left_out.insert(name);
    if (request_.selection.names(name) && may_refuse(name)) {
      add({leaving_out(name,
                       Finding::problem(fmt::format("{} cannot be captured: {}", name.dotted(), obstacle.why),
                                        obstacle.fix))});
    } else {
      add({leaving_out(name, Finding::warning(fmt::format("{} is left out: {}", name.dotted(), obstacle.why),
                                              obstacle.fix))});
    }
  }

  void leave_out_partition(const TableName& name) {
    plan_.left_out.insert(name);
    if (request_.selection.names(name)) {
      add({{level_of(may_refuse(name)),
            name.dotted() + " is a partition, and partitions are captured under their root",
            "name the partitioned table in tables.include", name}});
    }
  }

  void note_missing(const std::string& name) {
    add({{level_of(!request_.has_position()),
          fmt::format("database {} has no table {}", request_.server.database, name),
          "correct tables.include: names are schema.table, and case matters"}});
  }

  CapturePlan finish() {
    if (publishing_.by == Publishing::By::tailrace && !request_.has_position()) check_right_to_publish();
    add({captured_count_finding(plan_.captured.size(),
                                "correct tables.include: patterns match schema.table, and case matters")});
    return with_findings(std::move(plan_));
  }

 private:
  using Moment = CaptureRequest::Moment;

  // Only the service could publish such a table, so it must not refuse the start of a pipeline that selects
  // everything. Supabase's have passwords and tokens, too.
  bool is_services_own(const CatalogTable& table) const {
    return is_service_schema(request_.server.service, table.name.schema) && !table.owned &&
           !is_published(request_, table.name) && !is_in_inserts_publication(request_, table.name) &&
           !request_.selection.names(table.name) && !request_.stored.contains(table.name);
  }

  // Whether an obstacle of this table may refuse the start. It may for a table that the configuration has
  // newly named, but not for one that was captured before, since that would stop all the others.
  bool may_refuse(const TableName& name) const {
    return request_.is_check || !request_.has_position() ||
           (request_.moment == Moment::restart && !request_.stored.contains(name));
  }

  static Finding::Level level_of(bool is_problem) {
    return is_problem ? Finding::Level::problem : Finding::Level::warning;
  }

  bool was_captured(const CatalogTable& table) const {
    const auto stored = request_.stored.find(table.name);
    return stored != request_.stored.end() && stored->second.is_captured() &&
           stored->second.id == std::to_string(table.oid);
  }

  // Leaves the table out while the log cannot be read with its publication. Before attach() has tried, that
  // is not reported, since the catalog watch then finds the table within the same start.
  bool waits_for_inserts_publication(const CatalogTable& table) {
    const Publishing::Inserts& inserts = publishing_.inserts;
    if (!needs_inserts_publication(request_, table) || inserts.is_read) return false;
    if (inserts.awaited_xid.empty() && request_.is_check) return false;
    plan_.left_out.insert(table.name);
    if (inserts.awaited_xid.empty()) {
      plan_.awaiting_attach.emplace(table.name, table);
      return true;
    }
    add({leaving_out(
        table.name,
        Finding::warning(
            fmt::format(
                "{} is not captured yet: a transaction that is older than publication {} is still open",
                table.name.dotted(), publishing_.inserts_name()),
            "none is needed if it ends; backend_xid in pg_stat_activity, or pg_prepared_xacts, shows which "
            "it is"))});
    return true;
  }

  // Reports an owner's publication that makes the table's updates fail. The table is still captured, since
  // leaving it out would not make them work.
  void check_fit(const CatalogTable& table) {
    if (publishing_.by != Publishing::By::owner || !is_published(request_, table.name) ||
        publishing_.publication->has_only_inserts)
      return;
    const std::optional<Obstacle> mismatch = publication_mismatch(
        table, publishing_.name, publishing_.publication->tables.at(table.name), request_.server.version);
    if (!mismatch) return;
    add({{level_of(request_.is_check || !request_.has_position()),
          fmt::format("publication {} makes updates and deletes of {} fail: {}", publishing_.name,
                      table.name.dotted(), mismatch->why),
          mismatch->fix}});
  }

  void check_content(const CatalogTable& table) {
    if (table.inserts_only) {
      add({Finding::ok(fmt::format("{} is append-only: its inserts are captured, and no update or delete",
                                   table.name.dotted()))});
    } else if (table.keys.empty()) {
      const char* const detail =
          table.deferrable_primary_key ? " (a deferrable one lets two rows share a key for a while)" : "";
      add({keyless_table_warning(table.name, detail, sql::name(table.name))});
    }
    const std::vector<CatalogColumn> columns = published_columns(request_, table);
    std::vector<std::string> omitted;
    for (const CatalogColumn& column : table.columns) {
      const bool published = std::ranges::find(columns, column.name, &CatalogColumn::name) != columns.end();
      if (column.generated != '\0' && !published) omitted.push_back(column.name);
    }
    if (omitted.empty()) return;
    warn(fmt::format("generated column(s) {} of {} are left out: the log does not carry them",
                     join(omitted, ", "), table.name.dotted()),
         "PostgreSQL 18 carries stored ones, with publish_generated_columns = stored");
  }

  void check_right_to_publish() {
    std::vector<const CatalogTable*> to_add;
    bool allowed = publishing_.publication || request_.server.may_publish;
    for (const auto& [name, table] : plan_.captured) {
      if (is_published(request_, name) || table.inserts_only) continue;
      to_add.push_back(&table);
      allowed = allowed && table.owned;
    }
    if (allowed) return;
    problem(fmt::format(
                "role {} may not publish the tables: that takes their ownership, and CREATE on the database",
                request_.server.role),
            "have their owner run " + publish_sql(request_, to_add));
  }

  const CaptureRequest& request_;
  const Publishing& publishing_;
  CapturePlan plan_;
  std::set<std::string> reported_;
};

}  // namespace

void CapturePlan::postpone(const std::set<TableName>& locked) {
  for (const TableName& name : locked) {
    captured.erase(name);
    findings.push_back(leaving_out(
        name,
        Finding::warning(
            name.dotted() +
                " is not captured yet: another session holds a lock that keeps it from being published",
            "none is needed if that session ends, since tailrace keeps trying; pg_locks shows which it is")));
  }
}

CapturePlan plan_capture(Connection& connection, const CaptureRequest& request) {
  Planner planner(request);
  std::vector<TableName> existing;
  std::vector<Oid> selected;
  for (const ListedTable& table : list_tables(connection)) {
    existing.push_back(table.name);
    if (!request.selection.selects(table.name)) continue;
    if (table.is_partition) {
      planner.leave_out_partition(table.name);
    } else {
      selected.push_back(table.oid);
    }
  }
  for (const std::string& name : request.selection.missing_from(existing)) planner.note_missing(name);
  std::map<Oid, CatalogTable> tables = load_tables(connection, selected);
  planner.note_columns(tables);
  for (const Oid oid : selected) {
    if (tables.contains(oid)) planner.consider(std::move(tables.at(oid)));
  }
  return planner.finish();
}

}  // namespace tailrace::postgres
