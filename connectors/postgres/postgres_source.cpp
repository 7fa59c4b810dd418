#include "postgres/postgres_source.h"

#include <fmt/core.h>

#include <functional>

#include "base/error.h"
#include "base/failpoint.h"
#include "postgres/backfill/table_reader.h"
#include "postgres/client/sql.h"
#include "postgres/log/live_server.h"
#include "postgres/log/wal_reader.h"
#include "postgres/log/wal_stream.h"
#include "postgres/log/widening_stream.h"
#include "postgres/publication/inserts_publication.h"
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
  end_closed_sessions(catalog_);
}

std::unique_ptr<Connection> PostgresSource::connect_for_replication() const {
  auto replication = std::make_unique<Connection>(settings_.source, Connection::Mode::replication, stop_);
  ensure_same_server(*replication, preflight_.server);
  return replication;
}

std::vector<TablePtr> PostgresSource::discover(const State& state) {
  preflight_ = run_preflight(catalog_, {settings_, make_column_rules_, retention_, &state, true, has_begun_});
  heed(preflight_.findings);
  has_begun_ = true;
  filter_.leave_out(preflight_.plan.left_out);
  if (state.checkpoint.position) stored_ = state.tables();
  // A table with no stored definition begins with the catalog's.
  for (const auto& [name, table] : stored_) {
    if (table.has_only_inserts()) filter_.take_inserts_of(name);
    definitions_.add(name, table.id, table.definition);
    for (const auto& [id, definition] : table.other_definitions) definitions_.add(name, id, definition);
  }
  for (const TablePtr& table : preflight_.schemas)
    definitions_.add(table->name, table->id, table->definition);
  for (const auto& [name, table] : preflight_.plan.captured) {
    if (table.inserts_only) filter_.take_inserts_of(name);
  }
  return preflight_.schemas;
}

std::string PostgresSource::without_values(const TableName& table, const std::string& definition) const {
  return definition.empty() ? "" : write_definition(read_definition(table, definition), settings_.tables);
}

void PostgresSource::attach(Checkpoint& checkpoint, const std::function<void()>& save) {
  SourceMetadata metadata = SourceMetadata::from(checkpoint.source);
  metadata.system_id = preflight_.identity.system_id;
  metadata.timeline = preflight_.identity.timeline;
  metadata.timeline_begun = start_of(preflight_.identity.timeline_history, metadata.timeline);
  metadata.address = preflight_.address;
  metadata.on_standby = preflight_.server.standby;
  metadata.database = preflight_.identity.database;
  if (retention_ == Retention::permanent) attach_permanent(checkpoint, metadata, save);
  if (retention_ == Retention::temporary) attach_temporary();
  checkpoint.source = metadata.stored();
}

void PostgresSource::attach_permanent(Checkpoint& checkpoint, SourceMetadata& metadata,
                                      const std::function<void()>& save) {
  const std::optional<Lsn> start = checkpoint.resync ? std::nullopt : configured_start(settings_.source);
  if (!checkpoint.position) metadata.slot_made = metadata.slot_made || !start || settings_.source.adopt;
  metadata.slot = settings_.source.slot;
  metadata.publication = preflight_.publishing.name;
  metadata.publication_made = preflight_.publishing.by == Publishing::By::tailrace;
  Publishing::Inserts& inserts = preflight_.publishing.inserts;
  if (!inserts.publication) metadata.inserts = {.made = inserts.by == Publishing::By::tailrace};
  checkpoint.source = metadata.stored();
  save();

  const InsertsMetadata before = metadata.inserts;
  attach_inserts_publication(catalog_, preflight_.publishing, metadata.inserts, preflight_.makes_slot);
  if (inserts.is_read) {
    inserts_from_ = Lsn::of(metadata.inserts.from);
    preflight_.plan.captured.merge(preflight_.plan.awaiting_attach);
  }
  if (metadata.inserts != before) {
    checkpoint.source = metadata.stored();
    save();
  }

  // The publication is made before the slot, because pgoutput fails on log that is older than its
  // publication.
  publish();
  metadata.publication_oid = std::to_string(preflight_.publishing.publication->oid);
  TAILRACE_FAILPOINT("postgres.published");

  // If there is a slot but no position, an earlier start made the slot and ended before it could store one.
  const std::optional<Slot> slot = take_over_slot(catalog_, metadata.slot);
  if (checkpoint.resync) {
    if (slot) catalog_.query(fmt::format("SELECT pg_drop_replication_slot({})", sql::text(metadata.slot)));
  } else if (!checkpoint.position && (start || slot)) {
    checkpoint.position = (start ? *start : slot->confirmed.value_or(Lsn{})).position();
  }
  if (checkpoint.position) slot_ = metadata.slot;
}

void PostgresSource::attach_temporary() {
  slot_holder_ = connect_for_replication();
  if (preflight_.publishing.by == Publishing::By::tailrace) {
    TemporaryPublication::drop_abandoned(catalog_);
    preflight_.publishing.name = temporary_publication_.emplace(settings_.source, *slot_holder_).name();
  }
  InsertsMetadata unstored;
  attach_inserts_publication(catalog_, preflight_.publishing, unstored, true);
  publish();
}

void PostgresSource::publish() {
  Publishing& publishing = preflight_.publishing;
  const bool is_own = publishing.by == Publishing::By::tailrace;
  // Tables that have changed since discover() are ignored here, since the catalog watch finds them at its
  // first look. Tables that have been locked since are tried again for a while, since most locks are brief.
  for (auto progress_at = Clock::now();;) {
    const PublishOutcome outcome = publish_exactly(catalog_, publishing, preflight_.plan.captured);
    if (is_own) publishing.publication = {.oid = outcome.publication, .has_row_changes = true};
    if (outcome.locked.empty()) break;
    if (!outcome.added.empty()) progress_at = Clock::now();
    if (Clock::now() - progress_at >= std::chrono::seconds(2))
      throw Outage(outcome.locked.begin()->dotted() + " was locked just as it was to be published");
  }
  if (is_own)
    guard_.emplace(settings_.source, preflight_.server, publishing.name, publishing.publication->oid);
}

CreatedSlot PostgresSource::make_slot(Connection& replication, bool export_snapshot) {
  const bool permanent = retention_ == Retention::permanent && slot_.empty();
  const std::string name = permanent ? settings_.source.slot : temporary_name(replication);
  CreatedSlot created = create_slot(replication, catalog_, name,
                                    {.temporary = !permanent,
                                     .export_snapshot = export_snapshot,
                                     .failover = permanent && !preflight_.server.standby});
  TAILRACE_FAILPOINT("postgres.slot-made");
  if (slot_.empty()) slot_ = name;
  return created;
}

std::unique_ptr<Snapshot> PostgresSource::open_snapshot() {
  // This connection is closed as soon as the snapshot is imported, since an open replication connection keeps
  // the server from shutting down.
  const std::unique_ptr<Connection> own = slot_holder_ ? nullptr : connect_for_replication();
  // The snapshot must read what the publication really carries, so tailrace's own is loaded as an owner's
  // would be. An adopted or upgraded one may leave out generated columns.
  Publishing as_it_is = preflight_.publishing;
  if (as_it_is.by == Publishing::By::tailrace) as_it_is.by = Publishing::By::owner;
  return std::make_unique<PostgresSnapshot>(settings_.source, make_slot(own ? *own : *slot_holder_, true),
                                            preflight_.plan.captured, as_it_is, stored_, stop_);
}

Position PostgresSource::begin_log() {
  const std::unique_ptr<Connection> own = slot_holder_ ? nullptr : connect_for_replication();
  return make_slot(own ? *own : *slot_holder_, false).consistent_point.position();
}

std::unique_ptr<FrameStream> PostgresSource::open_stream(const std::vector<std::string>& publications,
                                                         Lsn from) {
  std::unique_ptr<Connection> replication = std::move(slot_holder_);
  if (!replication) {
    take_over_slot(catalog_, slot_);
    replication = connect_for_replication();
  }
  auto stream = std::make_unique<WalStream>(std::move(replication), slot_, publications, from);
  // If the slot is confirmed past `from`, the server silently starts from there. So check the slot again, now
  // that it is held and nobody else can move it.
  heed(check_slot(load_slot(catalog_, slot_), slot_, preflight_.server.database, from));
  return stream;
}

std::unique_ptr<LogReader> PostgresSource::open_log(const Position& from,
                                                    const std::optional<Position>& until) {
  const Lsn start = Lsn::of(from.text);
  avoid_counting_as_standby(catalog_);
  const Publishing& publishing = preflight_.publishing;
  auto server = std::make_unique<LiveServer>(catalog_, streamed_);
  if (preflight_.server.standby && retention_ == Retention::permanent)
    server->watch_timeline(connect_for_replication(), preflight_.identity.timeline);
  std::unique_ptr<FrameStream> stream;
  if (publishing.inserts.is_read) {
    stream =
        std::make_unique<WideningStream>(std::bind_front(&PostgresSource::open_stream, this), publishing.name,
                                         start, publishing.inserts_name(), inserts_from_);
  } else {
    stream = open_stream({publishing.name}, start);
  }
  Relations relations(*server, filter_, stored_, definitions_);
  relations.use_rules(*preflight_.column_rules, preflight_.server.role);
  return std::make_unique<WalReader>(settings_, std::move(server), std::move(stream), std::move(relations),
                                     streamed_, start,
                                     until ? std::optional(Lsn::of(until->text)) : std::nullopt);
}

std::unique_ptr<TableReader> PostgresSource::open_table_reader() {
  auto reader = std::make_unique<PostgresTableReader>(settings_.source, preflight_.publishing.name, stored_,
                                                      &streamed_, stop_);
  ensure_same_server(reader->connection(), preflight_.server);
  // A job that lost its connection goes on in the same attempt, and its old session may still hold a lock.
  end_closed_sessions(reader->connection());
  return reader;
}

std::unique_ptr<TableWatch> PostgresSource::watch_tables() {
  return std::make_unique<CatalogWatch>(settings_, preflight_, filter_, stop_);
}

}  // namespace tailrace::postgres
