#include "mysql/preflight/preflight.h"

#include <fmt/core.h>
#include "connector/preflight.h"
#include "mysql/client/errors.h"
#include "mysql/log/socket_dump.h"
#include "mysql/preflight/gaps.h"
#include "mysql/preflight/server_checks.h"

namespace tailrace::mysql {
namespace {

class PreflightChecks : FindingKeeper {
 public:
  PreflightChecks(Connection& connection, const Settings& settings, const State* state,
                  const CodecContext& codec, const std::stop_token& stop)
      : connection_(connection),
        settings_(settings),
        codec_(codec),
        stop_(stop),
        follows_log_(settings.snapshot.mode != SnapshotMode::only),
        starting_point_(state) {
    if (starting_point_.position) position_ = LogPosition::of(*starting_point_.position);
    // With the state unknown, the pipeline may have left source.start_from behind long ago.
    if (state && starting_point_.is_new()) position_ = configured_start(settings.source, connection.server());
  }

  Preflight run() {
    preflight_.server = load_server(connection_);
    add(check_server(preflight_.server));
    if (findings().back().level == Finding::Level::problem) return with_findings(std::move(preflight_));
    if (follows_log_) {
      add(check_log_settings(preflight_.server));
      add(check_replica(connection_, preflight_.server));
    }
    check_log();
    preflight_.catalog = CatalogCache(preflight_.server.folds_case());
    preflight_.catalog.refresh(connection_, TableSelection(settings_.tables));
    preflight_.plan = plan_capture(connection_, {.settings = settings_,
                                                 .catalog = preflight_.catalog,
                                                 .stored = starting_point_.tables,
                                                 .server = preflight_.server,
                                                 .codec = codec_,
                                                 .has_run = !starting_point_.is_new()});
    preflight_.early.log_end = status_.end.place;
    if (follows_log_ && (!position_ || status_.end.contains(*position_))) {
      for (const auto& [name, captured] : preflight_.plan.captured)
        preflight_.early.tables.emplace(name, *captured.table);
    }
    add(preflight_.plan.findings);
    return with_findings(std::move(preflight_));
  }

 private:
  void refuse_filters() {
    if (status_.only_databases.empty() && status_.ignored_databases.empty()) return;
    problem(
        "the server filters its binlog by a session's default database, so a TRUNCATE or DDL that is run "
        "from another database would be missed",
        "remove binlog-do-db and binlog-ignore-db from the server's configuration, and restart it");
  }

  void check_log() {
    if (settings_.source.server_id &&
        std::to_string(*settings_.source.server_id) == preflight_.server.variable("server_id")) {
      problem("source.server_id is the server's own", "remove source.server_id, to have one chosen");
    }
    try {
      status_ = load_log_status(connection_, preflight_.server);
      if (!follows_log_) return;
      refuse_filters();
      const Findings gaps =
          position_ ? find_gaps(connection_, preflight_.server, *position_, starting_point_.split, stop_)
                    : Findings();
      add(gaps);
      if (!gaps.empty()) return;
      // Ask for the log and wait for its first event, since that is when the server refuses the account or
      // the position.
      SocketDump trial(connection_, position_.value_or(LogPosition{.place = status_.end.place}), 0, stop_);
      while (!trial.next(Clock::now() + wait_slice) && !trial.ended()) check_stop(stop_);
      preflight_.has_backlog = starting_point_.position.has_value();
      add({Finding::ok(position_ ? "the binlog goes on from the position" : "the binlog can be read")});
    } catch (const ServerError& error) {
      if (error.is_denial()) {
        problem(fmt::format("account {} may not read the binlog", preflight_.server.account),
                preflight_.server.grant("REPLICATION SLAVE, REPLICATION CLIENT", "*.*"));
      } else if (error.number() == code::log_unreadable && error.kind() == ErrorKind::failure) {
        problem(fmt::format("there is a gap in the binlog: {}", error.what()), error.fix());
      } else {
        throw;
      }
    }
  }

  Connection& connection_;
  const Settings& settings_;
  const CodecContext& codec_;
  const std::stop_token& stop_;
  const bool follows_log_;
  const StartingPoint starting_point_;
  std::optional<LogPosition> position_;  // The stored position, or source.start_from.
  LogStatus status_;
  Preflight preflight_;
};

}  // namespace

Preflight run_preflight(Connection& connection, const Settings& settings, const State* state,
                        const CodecContext& codec, const std::stop_token& stop) {
  return PreflightChecks(connection, settings, state, codec, stop).run();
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
