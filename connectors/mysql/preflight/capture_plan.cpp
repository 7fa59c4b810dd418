#include "mysql/preflight/capture_plan.h"

#include <fmt/core.h>
#include <algorithm>
#include <set>
#include "config/table_selection.h"
#include "connector/preflight.h"
#include "mysql/catalog/column_grants.h"
#include "mysql/catalog/tables.h"
#include "mysql/client/sql.h"
#include "mysql/codec/snapshot_row_decoder.h"

namespace tailrace::mysql {
namespace {

class Planner : FindingKeeper {
 public:
  Planner(Connection& connection, const CaptureRequest& request)
      : connection_(connection),
        request_(request),
        settings_(request.settings),
        server_(request.server),
        rules_(settings_.tables),
        follows_log_(settings_.snapshot.mode != SnapshotMode::only) {}

  CapturePlan run() {
    plan_.early.log_end = request_.log.end.place;
    const TableSelection selection(settings_.tables);
    const std::vector<TableName> existing = list_tables(connection_, server_.folds_case());
    for (const auto& [name, table] : request_.stored) {
      if (selection.selects(name)) plan_.keys[name] = table.key;
    }
    for (const std::string& name : selection.missing_from(existing)) note_missing(name);
    for (const TableName& name : existing) {
      if (!selection.selects(name)) continue;
      if (const auto table = load_table(connection_, name); table && table->holds_rows()) consider(*table);
    }
    add({captured_count_finding(
        plan_.schemas.size(),
        "correct tables.include: patterns match database.table, and case matters; and " +
            grant_for_unseen({"<database>", "<table>"}))});
    return with_findings(std::move(plan_));
  }

 private:
  // Once the pipeline has run this is only a warning, because one table must not stop the others.
  void obstacle(std::string text, std::string fix) {
    add({{request_.has_run ? Finding::Level::warning : Finding::Level::problem, std::move(text),
          std::move(fix)}});
  }

  // Returns the GRANT to advise for a table that the account cannot see. If rules leave columns out, it is
  // not on the whole database, which would grant those columns too.
  std::string grant_for_unseen(const TableName& table) const {
    const std::string database = sql_name(table.schema) + ".*";
    const auto lists_columns = [](const Rule& rule) {
      return rule.include_columns || !rule.exclude_columns.empty();
    };
    if (std::ranges::none_of(settings_.tables.rules, lists_columns))
      return server_.grant("SELECT, LOCK TABLES", database);
    return server_.grant("SELECT (<each column that is sent>)", sql_name(table)) + ' ' +
           server_.grant("LOCK TABLES", database);
  }

  void note_missing(const std::string& name) {
    const std::size_t dot = name.find('.');
    const TableName table{name.substr(0, dot), name.substr(dot + 1)};
    obstacle(fmt::format("there is no table {} that account {} can see", name, server_.account),
             fmt::format("correct tables.include: names are database.table, {}; or {}",
                         server_.folds_case() ? "in lower case on this server" : "and case matters",
                         grant_for_unseen(table)));
  }

  void consider(const CatalogTable& table) {
    const TableName& name = table.name;
    const TableRule rule = rules_.rule_for(name);
    if (const auto denial = reading_problem(table, rule, server_.account)) {
      obstacle(denial->text, denial->fix);
      return;
    }
    if (const auto warning = reading_warning(table, rule, server_.account)) add({*warning});
    const TablePtr schema =
        SnapshotRowDecoder(table.definition(stored_key(request_.stored, name)), request_.codec).schema();
    plan_.schemas.push_back(schema);
    plan_.keys.try_emplace(name, schema->key_names());
    if (request_.has_backlog) plan_.early.tables.emplace(name, table);
    const auto stored = request_.stored.find(name);
    // A table that appears after the first run is backfilled if it has a key. Only a keyless one needs a
    // snapshot.
    const bool needs_snapshot =
        request_.has_run ? !follows_log_ || schema->key.empty() : begins_with_snapshot(settings_);
    if (stored == request_.stored.end() ? needs_snapshot : stored->second.snapshot.has_value()) {
      plan_.to_read[name] = schema->key_names();
      if (lock_checked_.insert(name.schema).second) check_right_to_lock(name.schema);
    }
    if (follows_log_ && filter_checked_.insert(name.schema).second) check_filters(name.schema);
    check_content(table);
  }

  void check_right_to_lock(const std::string& database) {
    const bool mariadb = server_.flavor == Flavor::mariadb;
    if ((mariadb && settings_.snapshot.workers == 1) || may_lock_tables(connection_, database)) return;
    add({{mariadb ? Finding::Level::warning : Finding::Level::problem,
          fmt::format("account {} may not lock the tables of {}, which a snapshot{} does for a moment",
                      server_.account, database, mariadb ? " with several workers" : ""),
          server_.grant("LOCK TABLES", sql_name(database) + ".*")}});
  }

  void check_filters(const std::string& database) {
    const auto lists = [&](const std::vector<std::string>& names) {
      return std::ranges::count(names, database) > 0;
    };
    if (request_.log.only_databases.empty() ? !lists(request_.log.ignored_databases)
                                            : lists(request_.log.only_databases))
      return;
    problem(fmt::format("the server leaves database {} out of its binlog", database),
            "correct binlog-do-db and binlog-ignore-db in the server's configuration, and restart it");
  }

  void check_content(const CatalogTable& table) {
    const std::string name = table.name.dotted();
    if (table.keys.empty()) {
      add({keyless_table_warning(table.name, table.lacks_columns ? " that this account may read" : "",
                                 sql_name(table.name))});
    }
    if (!table.transactional) {
      warn(fmt::format(
               "{} is in the non-transactional engine {}: a snapshot blocks its writers, and can hold rows "
               "that the log then gives again",
               name, table.engine),
           fmt::format("ALTER TABLE {} ENGINE = InnoDB;", sql_name(table.name)));
    }
    if (follows_log_ && table.cascades) {
      warn(fmt::format(
               "a foreign key of {} cascades, and the binlog has no events for the rows that it changes",
               name),
           "have the application change those rows itself, or run `tailrace verify FILE --repair` from time "
           "to time");
    }
  }

  Connection& connection_;
  const CaptureRequest& request_;
  const Settings& settings_;
  const Server& server_;
  const TableRules rules_;
  const bool follows_log_;
  // Each database is checked only once.
  std::set<std::string> lock_checked_;
  std::set<std::string> filter_checked_;
  CapturePlan plan_;
};

}  // namespace

CapturePlan plan_capture(Connection& connection, const CaptureRequest& request) {
  return Planner(connection, request).run();
}

}  // namespace tailrace::mysql
