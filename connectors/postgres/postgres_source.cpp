#include "postgres/postgres_source.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/failpoint.h"
#include "postgres/backfill/table_reader.h"
#include "postgres/client/sql.h"
#include "postgres/log/wal_reader.h"
#include "postgres/publication/publisher.h"
#include "postgres/snapshot/snapshot.h"

namespace tailrace::postgres {

PostgresSource::PostgresSource(const Settings& settings, const MakeColumnRules& make_column_rules,
                               Retention retention, bool& has_begun, std::stop_token stop)
    : settings_(settings),
      make_column_rules_(make_column_rules),
      retention_(retention),
      has_begun_(has_begun),
      stop_(std::move(stop)),
      catalog_(settings.source, Connection::Mode::ordinary, stop_),
      filter_(settings.tables) {
  end_closed_backends(catalog_);
}

std::unique_ptr<Connection> PostgresSource::connect_for_replication() const {
  auto replication = std::make_unique<Connection>(settings_.source, Connection::Mode::replication, stop_);
  ensure_same_server(*replication, survey_.server);
  return replication;
}

std::vector<TablePtr> PostgresSource::discover(const State& state) {
  survey_ = survey_database(catalog_, {settings_, make_column_rules_, retention_, &state, true, has_begun_});
  heed(survey_.findings);
  has_begun_ = true;
  filter_.leave_out(survey_.plan.left_out);
  if (state.checkpoint.position) stored_ = state.tables();
  return survey_.schemas;
}

void PostgresSource::attach(Checkpoint& checkpoint, const std::function<void()>& save) {
  Notes notes = Notes::from(checkpoint.source);
  notes.system_id = survey_.identity.system_id;
  notes.timeline = survey_.identity.timeline;
  notes.timeline_begun = start_of(survey_.identity.timeline_history, notes.timeline);
  notes.address = survey_.address;
  notes.on_standby = survey_.server.standby;
  notes.database = survey_.identity.database;
  if (retention_ == Retention::lasting) attach_lasting(checkpoint, notes, save);
  if (retention_ == Retention::process) attach_for_process();
  checkpoint.source = notes.stored();
}

void PostgresSource::attach_lasting(Checkpoint& checkpoint, Notes& notes, const std::function<void()>& save) {
  const std::optional<Lsn> start = checkpoint.resync ? std::nullopt : configured_start(settings_.source);
  if (!checkpoint.position) notes.slot_made = notes.slot_made || !start || settings_.source.adopt;
  notes.slot = settings_.source.slot;
  notes.publication = survey_.publishing.name;
  notes.publication_made = survey_.publishing.by == Publishing::By::tailrace;
  checkpoint.source = notes.stored();
  save();

  // The publication comes first: a slot cannot read log that is older than it.
  publish();
  notes.publication_oid = std::to_string(survey_.publishing.publication->oid);
  TAILRACE_FAILPOINT("postgres.published");

  // With no position, a slot that is there is one that an earlier start made just before it ended.
  const std::optional<Slot> slot = take_over_slot(catalog_, notes.slot);
  if (checkpoint.resync) {
    if (slot) catalog_.query(fmt::format("SELECT pg_drop_replication_slot({})", sql::text(notes.slot)));
  } else if (!checkpoint.position && (start || slot)) {
    checkpoint.position = (start ? *start : slot->confirmed.value_or(Lsn{})).position();
  }
  if (checkpoint.position) slot_ = notes.slot;
}

void PostgresSource::attach_for_process() {
  slot_holder_ = connect_for_replication();
  if (survey_.publishing.by == Publishing::By::owner) return;
  PassingPublication::drop_abandoned(catalog_);
  survey_.publishing.name = passing_publication_.emplace(settings_.source, *slot_holder_).name();
  publish();
}

void PostgresSource::publish() {
  Publishing& publishing = survey_.publishing;
  if (publishing.by == Publishing::By::owner) return;
  // A table that has changed since discover() is no worse than one that changes a moment from now: the
  // watch's first look finds either. A lock that has been taken since is most often brief.
  for (auto progress_at = Clock::now();;) {
    const PublishOutcome outcome = publish_exactly(catalog_, publishing.name, survey_.plan.captured);
    publishing.publication = {.oid = outcome.publication, .has_row_changes = true};
    if (outcome.locked.empty()) break;
    if (!outcome.added.empty()) progress_at = Clock::now();
    if (Clock::now() - progress_at >= std::chrono::seconds(2))
      throw Outage(outcome.locked.begin()->dotted() + " was locked just as it was to be published");
  }
  guard_.emplace(settings_.source, survey_.server, publishing.name, publishing.publication->oid);
}

CreatedSlot PostgresSource::make_slot(Connection& replication, bool export_snapshot) {
  const bool lasting = retention_ == Retention::lasting && slot_.empty();
  const std::string name =
      lasting ? settings_.source.slot : fmt::format("tailrace_passing_{}", replication.backend_pid());
  CreatedSlot created = create_slot(replication, name,
                                    {.temporary = !lasting,
                                     .export_snapshot = export_snapshot,
                                     .failover = lasting && !survey_.server.standby});
  TAILRACE_FAILPOINT("postgres.slot-made");
  if (slot_.empty()) slot_ = name;
  return created;
}

std::unique_ptr<Snapshot> PostgresSource::open_snapshot() {
  // It closes as soon as the snapshot is imported: an open one would keep the server from shutting down.
  const std::unique_ptr<Connection> passing = slot_holder_ ? nullptr : connect_for_replication();
  // The snapshot must read what the publication really carries, as it does for an owner's: one that was
  // adopted or upgraded may leave out generated columns.
  Publishing as_it_is = survey_.publishing;
  if (as_it_is.by == Publishing::By::tailrace) as_it_is.by = Publishing::By::owner;
  return std::make_unique<ExportedSnapshot>(settings_.source,
                                            make_slot(passing ? *passing : *slot_holder_, true),
                                            survey_.plan.captured, as_it_is, stored_, stop_);
}

Position PostgresSource::begin_log() {
  const std::unique_ptr<Connection> passing = slot_holder_ ? nullptr : connect_for_replication();
  return make_slot(passing ? *passing : *slot_holder_, false).consistent_point.position();
}

std::unique_ptr<LogReader> PostgresSource::open_log(const Position& from,
                                                    const std::optional<Position>& until) {
  const Lsn start = Lsn::of(from.text);
  avoid_counting_as_standby(catalog_);
  std::unique_ptr<Connection> replication = std::move(slot_holder_);
  if (!replication) {
    take_over_slot(catalog_, slot_);
    replication = connect_for_replication();
  }
  std::optional<TimelineGuard> timeline;
  if (survey_.server.standby && retention_ == Retention::lasting)
    timeline.emplace(connect_for_replication(), survey_.identity.timeline);
  auto stream = std::make_unique<WalStream>(std::move(replication), slot_, survey_.publishing.name, start);
  // The server starts from the slot's own position if that is later, and says nothing. Now that the slot is
  // held, nobody else can move it.
  heed(check_slot(load_slot(catalog_, slot_), slot_, survey_.server.database, start));

  return std::make_unique<WalReader>(
      settings_, std::move(stream), Relations(catalog_, filter_, stored_), catalog_, streamed_, start,
      until ? std::optional(Lsn::of(until->text)) : std::nullopt, std::move(timeline));
}

std::unique_ptr<TableReader> PostgresSource::open_table_reader() {
  auto reader =
      std::make_unique<OnlineReader>(settings_.source, survey_.publishing.name, stored_, &streamed_, stop_);
  ensure_same_server(reader->connection(), survey_.server);
  return reader;
}

std::unique_ptr<TableWatch> PostgresSource::watch_tables() {
  return std::make_unique<CatalogWatch>(settings_, survey_, filter_, stop_);
}

}  // namespace tailrace::postgres
