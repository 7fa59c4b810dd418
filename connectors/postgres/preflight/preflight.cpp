#include "postgres/preflight/preflight.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/log.h"
#include "connector/transient_outage.h"
#include "postgres/catalog/consistent_read.h"
#include "postgres/client/errors.h"
#include "postgres/client/sql.h"
#include "postgres/preflight/standbys.h"
#include "postgres/preflight/table_parts.h"
#include "postgres/publication/publisher.h"
#include "postgres/publication/replica_identity.h"

namespace tailrace::postgres {
namespace {

class Surveyor : FindingKeeper {
 public:
  Surveyor(Connection& connection, const SurveyRequest& request)
      : connection_(connection),
        request_(request),
        source_(request.settings.source),
        notes_(request.state ? Notes::from(request.state->checkpoint.source) : Notes{}) {
    if (request.state && request.state->checkpoint.position) {
      position_ = Lsn::of(request.state->checkpoint.position->text);
      stored_ = request.state->tables();
      published_ = position_;
      // A split transaction is named by where its commit record begins.
      if (const auto& split = request.state->checkpoint.split) published_ = Lsn{Lsn::of(split->id).value + 1};
    }
    resync_ = request.state != nullptr && request.state->checkpoint.resync;
    if (!position_ && !resync_) start_ = configured_start(source_);
  }

  Survey run() {
    survey_.server = load_server(connection_);
    const bool lasting = request_.retention == Retention::lasting;
    const std::optional<Slot> slot = lasting ? load_slot(connection_, source_.slot) : std::nullopt;
    if (lasting) await_promotion(slot);
    add(check_server(survey_.server, slot || position_ ? 0 : 1));
    if (!has_problem()) identify();
    if (survey_.server.version < 130000) return with_findings(std::move(survey_));
    if (request_.retention != Retention::none) {
      await_named_standbys();
      if (lasting && request_.state) check_own_slot(slot);
      if (lasting) check_failover(slot);
      check_publication();
    }

    plan_tables();
    return with_findings(std::move(survey_));
  }

 private:
  bool has_problem() const {
    return std::ranges::count(findings(), Finding::Level::problem, &Finding::level) > 0;
  }

  void plan_tables() {
    const TableSettings& tables = request_.settings.tables;
    Publishing& publishing = survey_.publishing;
    CapturePlan& plan = survey_.plan;
    survey_.column_rules = request_.make_column_rules(request_.state);
    read_consistently(connection_, [&] {
      if (publishing.publication) reload_publication(connection_, publishing.name, *publishing.publication);
      plan = plan_capture(connection_, {TableSelection(tables), stored_, survey_.server, publishing,
                                        *survey_.column_rules, moment(), !request_.is_run});
    });
    if (publishing.by == Publishing::By::tailrace) foresee_publishing();
    add(plan.findings);
    read_consistently(connection_, [&] {
      survey_.schemas = list_schemas(connection_, plan, publishing, stored_, tables.truncate);
    });
  }

  // The tables are listed as the log will carry them once publish_exactly() has run.
  void foresee_publishing() {
    std::optional<Publication>& publication = survey_.publishing.publication;
    std::map<Oid, TableName> unpublished;
    for (const auto& [name, table] : survey_.plan.captured) {
      if (!publication || !publication->tables.contains(name)) {
        unpublished.emplace(table.oid, name);
      } else if (needs_generated_columns(table, survey_.server.version)) {
        publication->tables.at(name).stored_generated = true;
      }
    }
    if (request_.is_run) survey_.plan.put_off(find_locked(connection_, unpublished));
  }

  // Patroni sets synchronous_standby_names to '*' while it has no standby to name. A pipeline that has run
  // waits for as long as that lasts. For a new one it is more likely there to stay.
  void await_named_standbys() {
    if (request_.is_run && position_) {
      avoid_counting_as_standby(connection_);
      return;
    }
    Findings found = check_synchronous_standbys(connection_);
    if (request_.is_run && !found.empty()) {
      constexpr std::chrono::seconds patience{15};
      log::warning("{}; waiting up to {} s for that to change", found.front().text, patience.count());
      for (const auto deadline = Clock::now() + patience; !found.empty() && Clock::now() < deadline;) {
        sleep_for(wait_slice, connection_.stop());
        found = check_synchronous_standbys(connection_);
      }
    }
    add(found);
  }

  // After a crash a standby replays from its last restart point, and answers before it is back where it was.
  void await_replay() {
    const std::optional<Lsn> needed = published_ ? published_ : start_;
    if (!survey_.server.standby || !needed) return;
    const Lsn replayed = wal_end(connection_);
    if (!may_yet_reach(survey_.identity, notes_, replayed, *needed)) return;
    throw TransientOutage(
        fmt::format("the server is a standby that has replayed its log only up to {}, and the "
                    "pipeline is at {}",
                    replayed.text(), needed->text()),
        "wait for it to catch up; if it does not, see its log and its link to the primary");
  }

  CaptureRequest::Moment moment() const {
    using Moment = CaptureRequest::Moment;
    if (position_) return request_.is_reconnect ? Moment::running : Moment::restart;
    const bool reads_rows = resync_ || (request_.settings.snapshot.mode != SnapshotMode::never && !start_);
    return reads_rows ? Moment::first_start : Moment::first_start_without_snapshot;
  }

  // An address can move to a standby a moment before that is promoted.
  void await_promotion(const std::optional<Slot>& slot) const {
    if (!survey_.server.standby || !(slot ? slot->synced : position_ && !notes_.on_standby)) return;
    throw Outage(
        fmt::format("the server is a standby, where the primary's slot {} cannot be read", source_.slot),
        "promote it, point source.host at the primary, or list both in source.hosts");
  }

  void check_failover(const std::optional<Slot>& slot) {
    const Server& server = survey_.server;
    if (server.standby || server.version < failover_slots_version) return;
    survey_.awaits_standbys = !slot || slot->failover;
    if (survey_.awaits_standbys) {
      add(check_awaited_standbys(connection_));
    } else if (server.has_physical_slots || source_.hosts.size() > 1) {
      add({Finding::warning(
          fmt::format("slot {} is not a failover slot, so no standby keeps a copy of it", source_.slot),
          fmt::format("with the pipeline stopped, in psql with replication=database: ALTER_REPLICATION_SLOT "
                      "{} (FAILOVER true);",
                      sql::name(source_.slot)))});
    }
  }

  void identify() {
    Connection replication(source_, Connection::Mode::replication, connection_.stop());
    ensure_same_server(replication, survey_.server);
    survey_.identity = identify_server(replication);
    survey_.address = fmt::format("{}:{}", source_.host, source_.port);
    await_replay();
    add(check_identity(survey_.identity, notes_, published_));
    if (start_ && *start_ > survey_.identity.flushed) {
      problem(fmt::format("source.start_from is {}, past the end of the log at {}", start_->text(),
                          survey_.identity.flushed.text()),
              "give a position of this server, such as the slot's confirmed_flush_lsn");
    }
  }

  void check_own_slot(std::optional<Slot> slot) {
    const std::optional<Lsn> from = position_ ? position_ : start_;
    if (!notes_.slot.empty() && notes_.slot != source_.slot) {
      problem(fmt::format("source.slot is {}, but this pipeline has slot {}", source_.slot, notes_.slot),
              "set source.slot back, or run `tailrace drop FILE --yes` to start again");
    } else if (from) {
      if (position_ && !has_problem()) {
        const Findings gaps = check_promotion(survey_.identity, survey_.address, notes_, slot, *published_);
        add(gaps);
        if (!gaps.empty()) return;
      }
      if (!position_ && notes_.slot.empty() && slot && slot->holder_pid != 0) {
        problem(fmt::format("slot {} is still being read, by process {} on the server", source_.slot,
                            slot->holder_pid),
                "stop its reader, and then take source.start_from from where that one stopped");
        return;
      }
      // A running instance has confirmed more since its state was read.
      if (slot && slot->holder_pid != 0 && !request_.is_run) slot->confirmed = from;
      add(check_slot(slot, source_.slot, survey_.server.database, *from));
    } else if (slot && !notes_.slot_made && !(resync_ && notes_.slot == source_.slot)) {
      problem(fmt::format("slot {} exists, but the sink has no state for it: it is another reader's, or the "
                          "state was lost",
                          source_.slot),
              fmt::format(
                  "choose another source.slot; or adopt it with source.start_from; or, to start again with a "
                  "snapshot: SELECT pg_drop_replication_slot({});",
                  sql::text(source_.slot)));
    }
  }

  void check_publication() {
    Publishing& publishing = survey_.publishing;
    publishing.name = source_.publication;
    publishing.publication = load_publication(connection_, publishing.name, RowFilters::skip);
    const std::optional<Publication>& publication = publishing.publication;
    // One that lists other tables may have other readers, and is left as it is.
    const TableSelection selection(request_.settings.tables);
    const bool adopted = start_ && source_.adopt && publication && publication->lists_whole_tables &&
                         std::ranges::all_of(publication->tables, [&](const auto& table) {
                           return selection.selects(table.first);
                         });
    const bool ours =
        !publication || (publication->owned &&
                         (adopted || (notes_.publication_made && notes_.publication == publishing.name)));
    publishing.by = ours ? Publishing::By::tailrace : Publishing::By::owner;

    if (position_ && !notes_.publication.empty() && notes_.publication != publishing.name) {
      problem(fmt::format("source.publication is {}, but this pipeline follows {}", publishing.name,
                          notes_.publication),
              "set source.publication back");
    } else if (position_ && !notes_.publication.empty() &&
               (!publication || std::to_string(publication->oid) != notes_.publication_oid)) {
      problem(fmt::format("there is a gap in the log: publication {} was dropped", publishing.name),
              resync_fix);
    } else if (start_ && !publication) {
      problem(fmt::format("publication {} does not exist, and one made now would not cover the log since "
                          "source.start_from",
                          publishing.name),
              "set source.publication to the one that was made before the slot");
    }
    if (!publication) return;
    const std::string publish_all =
        fmt::format("ALTER PUBLICATION {} SET (publish = 'insert, update, delete, truncate');",
                    sql::name(publishing.name));
    if (!publication->has_row_changes) {
      problem(fmt::format("publication {} leaves out inserts, updates or deletes", publishing.name),
              publish_all);
    } else if (!publication->has_truncates && request_.settings.tables.truncate != TruncateMode::skip) {
      add({Finding::warning(fmt::format("publication {} leaves out truncates", publishing.name),
                            publish_all)});
    }
  }

  Connection& connection_;
  const SurveyRequest& request_;
  const SourceSettings& source_;
  const Notes notes_;
  std::optional<Lsn> position_;
  std::optional<Lsn> published_;  // How far the log must reach to hold all that was published.
  std::optional<Lsn> start_;      // If it applies.
  bool resync_ = false;
  TableStates stored_;
  Survey survey_;
};

}  // namespace

Survey survey_database(Connection& connection, const SurveyRequest& request) {
  return Surveyor(connection, request).run();
}

std::optional<Lsn> configured_start(const SourceSettings& settings) {
  if (!settings.start_from) return std::nullopt;
  if (const auto lsn = Lsn::parse(*settings.start_from)) return lsn;
  throw UsageError(fmt::format("source.start_from: \"{}\" is not an LSN", *settings.start_from),
                   "write it as PostgreSQL does, such as 16/B374D848");
}

}  // namespace tailrace::postgres
