#include "mysql/preflight/preflight.h"

#include <fmt/core.h>
#include <algorithm>
#include <set>
#include "config/table_selection.h"
#include "mysql/catalog/column_grants.h"
#include "mysql/catalog/tables.h"
#include "mysql/client/errors.h"
#include "mysql/client/sql.h"
#include "mysql/log/socket_dump.h"
#include "mysql/preflight/gaps.h"
#include "mysql/preflight/server_checks.h"

namespace tailrace::mysql {
namespace {

class Surveyor : FindingKeeper {
 public:
  Surveyor(Connection& connection, const Settings& settings, const State* state, const CodecContext& codec,
           const std::stop_token& stop)
      : connection_(connection),
        settings_(settings),
        rules_(settings.tables),
        codec_(codec),
        stop_(stop),
        follows_log_(settings.snapshot.mode != SnapshotMode::only),
        reads_new_tables_(settings.snapshot.mode != SnapshotMode::never) {
    if (state && state->checkpoint.position) {
      position_ = LogPosition::of(*state->checkpoint.position);
      split_ = state->checkpoint.split;
      stored_ = state->tables();
      has_run_ = true;
    } else if (state && state->checkpoint.resync) {
      has_run_ = true;
    } else if (settings.source.start_from) {
      if (state) position_ = configured_start(settings.source, connection.server());
      reads_new_tables_ = false;
    }
  }

  Survey run() {
    survey_.server = load_server(connection_);
    add(check_server(survey_.server));
    if (findings().back().level == Finding::Level::problem) return with_findings(std::move(survey_));
    if (follows_log_) {
      add(check_log_settings(survey_.server));
      add(check_replica(connection_, survey_.server));
    }
    check_log();
    survey_.early.log_end = status_.end.place;
    check_tables();
    return with_findings(std::move(survey_));
  }

  Survey run_for_tables(const TableStates& stored) {
    stored_ = stored;
    has_run_ = true;
    survey_.server = load_server(connection_);
    if (follows_log_) status_ = load_log_status(connection_, survey_.server);
    check_tables();
    return with_findings(std::move(survey_));
  }

 private:
  // Once the pipeline has run, one table must not stop the others.
  void obstacle(std::string text, std::string fix) {
    add({{has_run_ ? Finding::Level::warning : Finding::Level::problem, std::move(text), std::move(fix)}});
  }

  std::string grant(std::string_view privileges, std::string_view on) const {
    return fmt::format("GRANT {} ON {} TO {};", privileges, on, survey_.server.account);
  }

  void warn_of_filters() {
    if (status_.only_databases.empty() && status_.ignored_databases.empty()) return;
    warn(
        "the server filters its binlog by a session's default database, so a TRUNCATE or DDL that is run "
        "from another database can be missed",
        "remove binlog-do-db and binlog-ignore-db from the server's configuration, and restart it");
  }

  void check_log() {
    if (settings_.source.server_id &&
        std::to_string(*settings_.source.server_id) == survey_.server.variable("server_id")) {
      problem("source.server_id is the server's own", "remove source.server_id, to have one chosen");
    }
    try {
      status_ = load_log_status(connection_, survey_.server);
      if (!follows_log_) return;
      warn_of_filters();
      const Findings gaps =
          position_ ? find_gaps(connection_, survey_.server, *position_, split_, stop_) : Findings();
      add(gaps);
      if (!gaps.empty()) return;
      // The server refuses the account, or the position, in place of the first event.
      SocketDump trial(connection_, position_.value_or(LogPosition{.place = status_.end.place}), 0, stop_);
      while (!trial.next(Clock::now() + wait_slice) && !trial.ended()) check_stop(stop_);
      add({Finding::ok(position_ ? "the binlog goes on from the position" : "the binlog can be read")});
    } catch (const ServerError& error) {
      if (error.is_denial()) {
        problem(fmt::format("account {} may not read the binlog", survey_.server.account),
                grant("REPLICATION SLAVE, REPLICATION CLIENT", "*.*"));
      } else if (error.number() == code::log_unreadable && error.kind() == ErrorKind::failure) {
        problem(fmt::format("there is a gap in the binlog: {}", error.what()), error.fix());
      } else {
        throw;
      }
    }
  }

  void check_tables() {
    const TableSelection selection(settings_.tables);
    const std::vector<TableName> existing = list_tables(connection_, survey_.server.folds_case());
    for (const auto& [name, table] : stored_) {
      if (selection.selects(name)) survey_.keys[name] = table.key;
    }
    for (const std::string& name : selection.missing_from(existing)) note_missing(name);
    for (const TableName& name : existing) {
      if (!selection.selects(name)) continue;
      if (const auto table = load_table(connection_, name); table && table->holds_rows()) consider(*table);
    }
    if (survey_.schemas.empty()) {
      warn("no table is captured",
           "correct tables.include: patterns match database.table, and case matters; and " +
               grant_for_unseen({"<database>", "<table>"}));
    } else {
      add({Finding::ok(fmt::format("{} table(s) to capture", survey_.schemas.size()))});
    }
  }

  // A grant on the whole database would also give the columns that a rule leaves out.
  std::string grant_for_unseen(const TableName& table) const {
    const std::string database = sql_name(table.schema) + ".*";
    const auto lists_columns = [](const Rule& rule) {
      return rule.include_columns || !rule.exclude_columns.empty();
    };
    if (std::ranges::none_of(settings_.tables.rules, lists_columns))
      return grant("SELECT, LOCK TABLES", database);
    return grant("SELECT (<each column that is sent>)", sql_name(table)) + ' ' +
           grant("LOCK TABLES", database);
  }

  void note_missing(const std::string& name) {
    const std::size_t dot = name.find('.');
    const TableName table{name.substr(0, dot), name.substr(dot + 1)};
    obstacle(fmt::format("there is no table {} that account {} can see", name, survey_.server.account),
             fmt::format("correct tables.include: names are database.table, {}; or {}",
                         survey_.server.folds_case() ? "in lower case on this server" : "and case matters",
                         grant_for_unseen(table)));
  }

  void consider(const CatalogTable& table) {
    const TableName& name = table.name;
    const TableRule rule = rules_.rule_for(name);
    if (const auto denial = reading_problem(table, rule, survey_.server.account)) {
      obstacle(denial->text, denial->fix);
      return;
    }
    if (const auto doubt = reading_doubt(table, rule, survey_.server.account)) add({*doubt});
    const TablePtr schema = SnapshotRowDecoder(table.definition(stored_key(stored_, name)), codec_).schema();
    survey_.schemas.push_back(schema);
    survey_.keys.try_emplace(name, schema->key_names());
    if (position_ && follows_log_) survey_.early.tables.emplace(name, table);
    const auto stored = stored_.find(name);
    // A keyed table that comes later is backfilled.
    const bool needs_snapshot = has_run_ ? !follows_log_ || schema->key.empty() : reads_new_tables_;
    if (stored == stored_.end() ? needs_snapshot : stored->second.snapshot.has_value()) {
      survey_.to_read[name] = schema->key_names();
      if (lock_judged_.insert(name.schema).second) check_right_to_lock(name.schema);
    }
    if (follows_log_ && filter_judged_.insert(name.schema).second) check_filters(name.schema);
    check_content(table);
  }

  void check_right_to_lock(const std::string& database) {
    const bool mariadb = survey_.server.flavor == Flavor::mariadb;
    if ((mariadb && settings_.snapshot.workers == 1) || may_lock_tables(connection_, database)) return;
    add({{mariadb ? Finding::Level::warning : Finding::Level::problem,
          fmt::format("account {} may not lock the tables of {}, which a snapshot{} does for a moment",
                      survey_.server.account, database, mariadb ? " with several workers" : ""),
          grant("LOCK TABLES", sql_name(database) + ".*")}});
  }

  void check_filters(const std::string& database) {
    const auto lists = [&](const std::vector<std::string>& names) {
      return std::ranges::count(names, database) > 0;
    };
    if (status_.only_databases.empty() ? !lists(status_.ignored_databases) : lists(status_.only_databases))
      return;
    problem(fmt::format("the server leaves database {} out of its binlog", database),
            "correct binlog-do-db and binlog-ignore-db in the server's configuration, and restart it");
  }

  void check_content(const CatalogTable& table) {
    const std::string name = table.name.dotted();
    if (table.keys.empty()) {
      warn(fmt::format("{} has no key{}, so its records have none and its topic cannot be compacted", name,
                       table.lacks_columns ? " that this account may read" : ""),
           fmt::format("ALTER TABLE {} ADD PRIMARY KEY (...);", sql_name(table.name)));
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
  const Settings& settings_;
  const TableRules rules_;
  const CodecContext& codec_;
  const std::stop_token& stop_;
  const bool follows_log_;
  bool reads_new_tables_;
  bool has_run_ = false;
  std::optional<LogPosition> position_;
  std::optional<SplitTransaction> split_;
  TableStates stored_;
  LogStatus status_;
  std::set<std::string> lock_judged_;
  std::set<std::string> filter_judged_;
  Survey survey_;
};

}  // namespace

Survey survey_database(Connection& connection, const Settings& settings, const State* state,
                       const CodecContext& codec, const std::stop_token& stop) {
  return Surveyor(connection, settings, state, codec, stop).run();
}

Survey survey_tables(Connection& connection, const Settings& settings, const TableStates& stored,
                     const CodecContext& codec) {
  return Surveyor(connection, settings, nullptr, codec, {}).run_for_tables(stored);
}

std::optional<LogPosition> configured_start(const SourceSettings& settings, const std::string& server) {
  if (!settings.start_from) return std::nullopt;
  std::optional<LogPosition> start = LogPosition::parse_start(*settings.start_from);
  if (!start) {
    throw UsageError(
        fmt::format("source.start_from: \"{}\" is not a position in a binlog", *settings.start_from),
        "write GTIDs as the server prints them, or a file and an offset such as binlog.000003:157");
  }
  start->server = server;
  return start;
}

}  // namespace tailrace::mysql
