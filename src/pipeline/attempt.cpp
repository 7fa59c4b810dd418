#include "pipeline/attempt.h"

#include <utility>

#include "base/failpoint.h"
#include "base/log.h"
#include "base/watchdog.h"
#include "pipeline/jobs/job_threads.h"
#include "pipeline/snapshot/snapshotter.h"
#include "pipeline/stream/streamer.h"
#include "pipeline/tables/jobs.h"
#include "pipeline/tables/table_list.h"
#include "routing/key_checks.h"
#include "verify/key_samples.h"

namespace tailrace {

Attempt::Attempt(const Pipeline& pipeline, Instance& instance, std::stop_token stop)
    : pipeline_(pipeline),
      settings_(pipeline.settings),
      instance_(instance),
      stop_(std::move(stop)),
      router_(settings_, pipeline.format) {}

void Attempt::run() {
  const std::stop_callback stop_source(stop_, [this] { source_stop_.request_stop(); });
  {
    const std::stop_callback stop_sink(stop_, [this] { sink_stop_.request_stop(); });
    claim();
    attach();
  }

  committer_.emplace(*sink_, state_, pipeline_.tuning, pipeline_.monitor, source_stop_,
                     [this](State& state) { router_.store_key_pins(state); });
  std::exception_ptr source_failure;
  try {
    capture();
  } catch (...) {
    source_failure = std::current_exception();
  }
  // Only a clean stop keeps the connection, for its last acknowledgement.
  if (!stop_.stop_requested()) log_.reset();
  drain();
  if (const auto sink_failure = committer_->failure()) std::rethrow_exception(sink_failure);
  if (const auto position = committer_->committed_position(); log_ && position) log_->acknowledge(*position);
  if (source_failure) std::rethrow_exception(source_failure);
}

void Attempt::claim() {
  // Opening the sink shuts out whoever holds it, so look first: it may be this instance's successor.
  if (instance_.predecessor) instance_.check_not_replaced(pipeline_.sink.read_state(sink_stop_.get_token()));
  sink_ = pipeline_.sink.open(sink_stop_.get_token());
  router_.write_to(*sink_);
  std::optional<State> stored = sink_->stored_state();
  instance_.check_not_replaced(stored);
  if (!instance_.predecessor) instance_.predecessor = stored ? stored->checkpoint.instance : "";
  TAILRACE_FAILPOINT("claim.fenced");

  if (stored) state_ = std::move(*stored);
  state_.checkpoint.instance = instance_.id;
  commit_state(*sink_, state_);
  TAILRACE_FAILPOINT("claim.stored");
  instance_.claimed = true;
  if (!instance_.presence) instance_.presence = pipeline_.sink.announce(instance_.id, sink_stop_.get_token());
}

void Attempt::attach() {
  source_ = pipeline_.source.connect(source_stop_.get_token());
  // Stored only once the database has passed its checks.
  if (pipeline_.resync && !instance_.resync_stored) {
    state_.checkpoint.resync = true;
    state_.checkpoint.position.reset();
    state_.checkpoint.split.reset();
    state_.edit_key_pins()
        .registry_ids.clear();  // Those that the registry still has are found in the topics.
  }
  std::vector<TablePtr> tables = source_->discover(state_);
  // Only now has each kind of connection been tried: a database may admit queries and refuse replication.
  instance_.connected = true;
  check_state_fits(state_, settings_);
  recall(tables);
  state_.checkpoint.snapshot_only = settings_.snapshot.mode == SnapshotMode::only;
  const std::unique_ptr<TopicStore> topics = pipeline_.sink.open_topics(sink_stop_.get_token());
  if (topics && settings_.format.key_encoding == EncodingType::avro) adopt_key_ids(tables, *topics);
  const auto save = [this] {
    state_.edit_hidden() = router_.hidden().stored();
    router_.store_key_pins(state_);
    TAILRACE_FAILPOINT("attach.unsaved");
    commit_state(*sink_, state_);
    TAILRACE_FAILPOINT("attach.saved");
  };
  if (state_.checkpoint.position) {
    for (const TablePtr& table : tables) {
      if (!state_.tables().contains(table->name) || !router_.hidden().blanks_backlog(*table)) continue;
      if (TableState& entry = state_.edit_tables().at(table->name); !entry.key.empty()) mark_stale(entry);
    }
    const RosterChange change(state_.tables(), tables, {settings_, router_, topics.get()});
    change.note_doubts(state_);
    if (change.has_doubts()) save();
    prepare_topics(tables);
    source_->attach(state_.checkpoint, save);
    change.apply(state_);
  } else {
    prepare_topics(tables);
    source_->attach(state_.checkpoint, save);
    TableStates roster = first_roster(tables, state_, {settings_, router_, topics.get()});
    // Tables that are gone stay listed, so that tables.on_drop is applied to them.
    if (state_.checkpoint.resync) roster.merge(state_.edit_tables());
    state_.edit_tables() = std::move(roster);
  }
  // Being carried by the log has given the new tables parts that discover() could not know of.
  update_roster(*source_->watch_tables(), state_.tables(), {settings_, router_, topics.get()},
                [&](const auto& step, const auto& missing) {
                  if (!missing.empty()) sink_->prepare(missing);
                  step(state_);
                  save();
                });
  save();
  instance_.resync_stored = true;
  router_.expect_keys(state_.tables());

  // Anew in each attempt: after a failover, the old server's end may never be reached.
  if (pipeline_.until_caught_up) instance_.caught_up_at = source_->log_end();
}

// Brings together what the state remembers of the tables and what the catalog says of them.
void Attempt::recall(std::vector<TablePtr>& tables) {
  // A table leaves the state before the log stops carrying it, and enters it after the log has begun to.
  retire_tables(state_, settings_);
  HiddenColumns& hidden = router_.hidden();
  const bool holds = router_.resume(state_, tables);
  if (!state_.checkpoint.position) {
    // No log will lead from the remembered shapes to these.
    for (const TablePtr& table : tables) hidden.accept(*table);
    if (holds) hidden.release();
  } else if (holds) {
    router_.hiding_held_until() = source_->log_end();
  }
  heed(router_.withhold(tables));
  heed(check_keys(tables, settings_, router_));
  hidden.begin_watching(TableRules(settings_.tables).idle_names(tables));
  for (const TablePtr& table : tables) router_.describe(table);  // That pins the form of its keys.
  for (auto& [name, table] : state_.edit_tables()) table.hides_key = router_.hides_any(name, table.key);
}

// The keys of a topic that has no pinned form were written under version 1 of the state, or by another tool.
void Attempt::adopt_key_ids(const std::vector<TablePtr>& tables, TopicStore& topics) {
  const bool resync = state_.checkpoint.resync;
  for (const TablePtr& table : tables) {
    if (resync || !state_.key_pins().forms.contains(table->name))
      adopt_key_id(table, router_, topics,
                   state_.checkpoint.position && state_.tables().contains(table->name));
  }
}

void Attempt::prepare_topics(const std::vector<TablePtr>& tables) {
  sink_->prepare(router_.topics().topics_of(tables));
}

void Attempt::capture() {
  if (has_rows_to_read(state_.tables())) take_snapshot();
  if (state_.checkpoint.snapshot_only) return;
  if (!state_.checkpoint.position) begin_at(source_->begin_log());

  while (!committer_->wait_until_committed(wait_slice)) check_stop(source_stop_.get_token());
  log::info("streaming from {}", state_.checkpoint.position->text);
  follow_log();
  log::info("caught up at {}", state_.checkpoint.position->text);
}

void Attempt::take_snapshot() {
  pipeline_.monitor.enter(MetricsSnapshot::Phase::snapshot);
  std::unique_ptr<Snapshot> snapshot;
  try {
    snapshot = source_->open_snapshot();
  } catch (const SnapshotUnavailable& unavailable) {
    if (state_.checkpoint.snapshot_only || !backfill_in_place_of_snapshot(state_.edit_tables())) throw;
    log::warning("snapshot: {}; the tables with a key are backfilled instead", unavailable.what());
    if (!state_.checkpoint.position) begin_at(source_->begin_log());
    committer_->submit({.advance = [](State& state) { backfill_in_place_of_snapshot(state.edit_tables()); },
                        .urgent = true});
    if (has_rows_to_read(state_.tables())) throw;  // The next attempt locks only the others.
    return;
  }
  TAILRACE_FAILPOINT("snapshot.opened");
  const bool resumed = state_.checkpoint.position || state_.checkpoint.resync;
  if (!state_.checkpoint.position) {
    begin_at(snapshot->position());
  } else if (!state_.checkpoint.snapshot_only) {
    log::info("snapshot: first following the log from {} to {}", state_.checkpoint.position->text,
              snapshot->position().text);
    log_ = source_->open_log(*state_.checkpoint.position, snapshot->position());
    StreamInjector unused(*committer_, source_stop_.get_token());
    stream(unused, [&] {
      snapshot->watch();
      return false;
    });
  }
  Snapshotter(*snapshot, router_, *committer_, pipeline_.tuning, source_stop_)
      .run(state_.tables(), settings_.snapshot.workers, resumed);
}

void Attempt::follow_log() {
  try {
    log_ = source_->open_log(*state_.checkpoint.position, std::nullopt);
    stream_with_upkeep();
  } catch (const Interrupted&) {
    if (!stop_.stop_requested()) source_->confirm();
    throw;
  }
}

void Attempt::stream_with_upkeep() {
  pipeline_.monitor.enter(MetricsSnapshot::Phase::streaming);
  StreamInjector injector(*committer_, source_stop_.get_token());
  JobContext context{pipeline_, *source_, router_, *committer_, injector, source_stop_.get_token()};
  JobThreads upkeep(context, state_.checkpoint.requests_read, source_stop_);
  try {
    stream(injector, [&] {
      // What is still on its way to the sink may add a job.
      return instance_.caught_up_at && log_->has_reached(*instance_.caught_up_at) && upkeep.is_idle() &&
             committer_->wait_until_committed(wait_slice) && upkeep.is_idle();
    });
  } catch (const Interrupted&) {
    upkeep.rethrow_failure();
    throw;
  }
}

void Attempt::stream(StreamInjector& injector, const std::function<bool()>& is_done) {
  Streamer(*log_, pipeline_, router_, *committer_, injector, state_.checkpoint.split,
           source_stop_.get_token())
      .run(is_done);
  state_.checkpoint.position = log_->position();
  state_.checkpoint.split.reset();
  log_.reset();
}

void Attempt::begin_at(const Position& position) {
  state_.checkpoint.position = position;
  committer_->submit({.advance =
                          [position](State& state) {
                            state.checkpoint.position = position;
                            state.checkpoint.resync = false;
                          },
                      .urgent = true});
}

void Attempt::drain() {
  committer_->close();
  std::optional<Clock::time_point> deadline;
  while (!committer_->wait_until_ended(wait_slice)) {
    feed_watchdog();
    if (!deadline && stop_.stop_requested()) deadline = Clock::now() + pipeline_.tuning.drain_time_max;
    if (deadline && Clock::now() >= *deadline) sink_stop_.request_stop();
  }
}

}  // namespace tailrace
