#include "pipeline/attempt.h"

#include <utility>

#include "base/log.h"
#include "pipeline/snapshotter.h"
#include "pipeline/streamer.h"
#include "pipeline/table_roster.h"

namespace tailrace {

Attempt::Attempt(const Pipeline& pipeline, Instance& instance, std::stop_token stop)
    : pipeline_(pipeline),
      settings_(pipeline.settings),
      instance_(instance),
      stop_(std::move(stop)),
      router_(settings_.name, pipeline.format) {}

void Attempt::run() {
  const std::stop_callback stop_source(stop_, [this] { source_stop_.request_stop(); });
  {
    const std::stop_callback stop_sink(stop_, [this] { sink_stop_.request_stop(); });
    claim();
    attach();
  }

  committer_.emplace(*sink_, state_, pipeline_.tuning, source_stop_);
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
  if (instance_.claimed) check_still_owner(pipeline_.sink.read_state(sink_stop_.get_token()));
  sink_ = pipeline_.sink.open(sink_stop_.get_token());
  std::optional<State> stored = sink_->stored_state();
  if (instance_.claimed) check_still_owner(stored);

  if (stored) state_ = std::move(*stored);
  state_.checkpoint.instance = instance_.id;
  commit_state(*sink_, state_);
  if (!std::exchange(instance_.claimed, true)) instance_.presence = pipeline_.sink.announce(instance_.id);
}

void Attempt::check_still_owner(const std::optional<State>& stored) const {
  if (!stored) {
    throw Failure("the stored state vanished while the pipeline ran",
                  "if that was meant, remove the pipeline's slot and start again with a snapshot");
  }
  if (stored->checkpoint.instance != instance_.id) {
    throw Error(
        ErrorKind::replaced,
        fmt::format("instance {} has taken over pipeline {}", stored->checkpoint.instance, settings_.name),
        "run one instance for each pipeline name");
  }
}

void Attempt::attach() {
  source_ = pipeline_.source.connect(source_stop_.get_token());
  const std::vector<TablePtr> tables = source_->discover(state_);
  // Only now has each kind of connection been tried: a database may admit queries and refuse replication.
  instance_.connected = true;
  check_state_fits(state_, settings_, tables);

  std::vector<const Topic*> topics;
  topics.reserve(tables.size());
  for (const TablePtr& table : tables) topics.push_back(&router_.topic_for(*table));
  sink_->prepare(topics);

  // A table leaves the state before the log stops carrying it, and enters it after the log has begun to.
  const bool skips_snapshot = settings_.snapshot.mode == SnapshotMode::never ||
                              (!state_.checkpoint.position && settings_.source.start_from);
  retire_tables(state_, settings_, tables);
  state_.checkpoint.snapshot_only = settings_.snapshot.mode == SnapshotMode::only;
  source_->attach(state_.checkpoint, [this] { commit_state(*sink_, state_); });
  enrol_tables(state_, tables, router_, !skips_snapshot);
  commit_state(*sink_, state_);
  router_.expect_keys(state_.tables());

  if (pipeline_.until_caught_up && !instance_.caught_up_at) instance_.caught_up_at = source_->log_end();
}

void Attempt::capture() {
  if (has_rows_to_read(state_.tables())) {
    if (settings_.snapshot.mode == SnapshotMode::never) {
      log::warning("the snapshot is unfinished, and stays so while snapshot.mode is never");
    } else {
      take_snapshot();
    }
  }
  if (state_.checkpoint.snapshot_only) return;
  if (!state_.checkpoint.position) begin_at(source_->begin_log());

  while (!committer_->wait_until_committed(wait_slice)) check_stop(source_stop_.get_token());
  log::info("streaming from {}", state_.checkpoint.position->text);
  stream(instance_.caught_up_at);
  log::info("caught up at {}", state_.checkpoint.position->text);
}

void Attempt::take_snapshot() {
  const std::unique_ptr<Snapshot> snapshot = source_->open_snapshot();
  const bool resumed = state_.checkpoint.position.has_value();
  if (!resumed) {
    begin_at(snapshot->position());
  } else if (!state_.checkpoint.snapshot_only) {
    log::info("snapshot: first following the log from {} to {}", state_.checkpoint.position->text,
              snapshot->position().text);
    stream(snapshot->position());
  }
  Snapshotter(*snapshot, router_, *committer_, pipeline_.tuning, source_stop_)
      .run(state_.tables(), settings_.snapshot.workers, resumed);
}

void Attempt::stream(const std::optional<Position>& until) {
  log_ = source_->open_log(*state_.checkpoint.position, until);
  ChangeEncoder encoder(router_, settings_.tables.truncate, pipeline_.sink.compacts());
  Streamer(*log_, encoder, *committer_, state_.checkpoint.split, pipeline_.tuning, source_stop_.get_token())
      .run();
  state_.checkpoint.position = log_->position();
  state_.checkpoint.split.reset();
  log_.reset();
}

void Attempt::begin_at(const Position& position) {
  state_.checkpoint.position = position;
  committer_->submit(
      {.advance = [position](State& state) { state.checkpoint.position = position; }, .urgent = true});
}

void Attempt::drain() {
  committer_->close();
  std::optional<Clock::time_point> deadline;
  while (!committer_->wait_until_ended(wait_slice)) {
    if (!deadline && stop_.stop_requested()) deadline = Clock::now() + pipeline_.tuning.drain_time_max;
    if (deadline && Clock::now() >= *deadline) sink_stop_.request_stop();
  }
}

}  // namespace tailrace
