#include "pipeline/attempt.h"

#include <algorithm>
#include "base/failpoint.h"
#include "base/log.h"
#include "base/watchdog.h"
#include "pipeline/jobs/job_threads.h"
#include "pipeline/snapshot/snapshotter.h"
#include "pipeline/startup.h"
#include "pipeline/stream/streamer.h"

namespace tailrace {

Attempt::Attempt(const Pipeline& pipeline, Instance& instance, std::stop_token stop)
    : pipeline_(pipeline),
      instance_(instance),
      stop_(std::move(stop)),
      router_(pipeline.settings, pipeline.format, tables_) {}

Attempt::Outcome Attempt::run() {
  const std::stop_callback stop_source(stop_, [this] { source_stop_.request_stop(); });
  {
    const std::stop_callback stop_sink(stop_, [this] { sink_stop_.request_stop(); });
    Startup startup(pipeline_, instance_, router_, tables_, sink_stop_.get_token());
    startup.claim(sink_);
    source_ = pipeline_.source.connect(source_stop_.get_token());
    State state = startup.attach(*source_);
    hiding_held_until_ = startup.hiding_held_until();
    // Each attempt takes this anew, since after a failover the old server's end may never be reached.
    if (pipeline_.until_caught_up) caught_up_at_ = source_->log_end();
    checkpoint_ = state.checkpoint;
    router_.outboxes().load(state);
    committer_.emplace(*sink_, std::move(state), tables_, router_.keys(), router_.outboxes(),
                       pipeline_.tuning, pipeline_.monitor, source_stop_);
  }
  context_.emplace(AttemptContext{pipeline_.settings, pipeline_.tuning, pipeline_.until_caught_up, *source_,
                                  pipeline_.sink, router_, *committer_, tables_, pipeline_.monitor,
                                  source_stop_});
  Outcome outcome = Outcome::done;
  std::exception_ptr source_failure;
  try {
    outcome = capture();
  } catch (...) {
    source_failure = std::current_exception();
  }
  // Only a clean stop keeps the connection, for its last acknowledgement.
  if (!stop_.stop_requested()) log_.reset();
  drain();
  if (const auto sink_failure = committer_->failure()) std::rethrow_exception(sink_failure);
  if (const auto position = committer_->committed_position(); log_ && position) log_->acknowledge(*position);
  if (source_failure) std::rethrow_exception(source_failure);
  return outcome;
}

Attempt::Outcome Attempt::capture() {
  if (has_rows_to_read(*tables_.get())) take_snapshot();
  if (checkpoint_.snapshot_only) return Outcome::done;
  if (!checkpoint_.position) begin_at(source_->begin_log());
  committer_->await_committed(source_stop_.get_token());
  log::info("streaming from {}", checkpoint_.position->text);
  try {
    return follow_log();
  } catch (const Interrupted&) {
    // A source whose host was deposed interrupts its own waits, and says why here.
    if (!stop_.stop_requested()) source_->confirm();
    throw;
  }
}

void Attempt::take_snapshot() {
  pipeline_.monitor.enter(MetricsSnapshot::Phase::snapshot);
  const PublishedTables::Copy tables = tables_.get();
  std::unique_ptr<Snapshot> snapshot;
  try {
    snapshot = source_->open_snapshot();
  } catch (const SnapshotUnavailable& unavailable) {
    const auto has_keyed_rows = [](const auto& entry) {
      return entry.second.snapshot && !entry.second.key.empty();
    };
    if (checkpoint_.snapshot_only || std::ranges::none_of(*tables, has_keyed_rows)) throw;
    log::warning("snapshot: {}; the tables with a key are backfilled instead", unavailable.what());
    if (!backfill_instead(*tables)) throw;  // The next attempt has to lock only the tables with no key.
    return;
  }
  TAILRACE_FAILPOINT("snapshot.opened");
  const bool resumed = checkpoint_.position || checkpoint_.resync;
  if (!checkpoint_.position) {
    begin_at(snapshot->position());
  } else if (!checkpoint_.snapshot_only) {
    log::info("snapshot: first following the log from {} to {}", checkpoint_.position->text,
              snapshot->position().text);
    log_ = source_->open_log(*checkpoint_.position, snapshot->position());
    StreamInjector unused(*committer_);
    stream(unused, [&] {
      snapshot->watch();
      return false;
    });
  }
  Snapshotter(*snapshot, *context_).run(*tables, pipeline_.settings.snapshot.workers, resumed);
}

// Returns false if tables with no key are left, which only a snapshot can read.
bool Attempt::backfill_instead(const TableStates& tables) {
  if (!checkpoint_.position) begin_at(source_->begin_log());
  TableEvents events;
  bool covers_all = true;
  for (const auto& [name, table] : tables) {
    if (!table.snapshot) continue;
    covers_all = covers_all && !table.key.empty();
    if (!table.key.empty()) events.emplace_back(table_event::SnapshotGivenUp{name});
  }
  committer_->submit({.update = {.tables = std::move(events)}, .urgent = true});
  return covers_all;
}

Attempt::Outcome Attempt::follow_log() {
  log_ = source_->open_log(*checkpoint_.position, std::nullopt);
  pipeline_.monitor.enter(MetricsSnapshot::Phase::streaming);
  StreamInjector injector(*committer_);
  JobThreads jobs(*context_, injector, checkpoint_.requests_read);
  bool needs_snapshot = false;
  try {
    stream(injector, [&] {
      needs_snapshot = jobs.needs_snapshot();
      // The jobs are asked twice, since what was still on its way to the sink may add one.
      return needs_snapshot || (caught_up_at_ && log_->has_reached(*caught_up_at_) && jobs.is_idle() &&
                                committer_->wait_until_committed(wait_slice) && jobs.is_idle());
    });
  } catch (const Interrupted&) {
    jobs.rethrow_failure();
    throw;
  }
  if (needs_snapshot) {
    log::info("a table with no key has to be read, which takes a snapshot");
    return Outcome::needs_snapshot;
  }
  log::info("caught up at {}", checkpoint_.position->text);
  return Outcome::done;
}

void Attempt::stream(StreamInjector& injector, const std::function<bool()>& is_done) {
  Streamer(*context_, *log_, injector, checkpoint_.split, hiding_held_until_).run(is_done);
  checkpoint_.position = log_->position();
  checkpoint_.split.reset();
  log_.reset();
}

void Attempt::begin_at(const Position& position) {
  checkpoint_.position = position;
  committer_->submit({.update = {.progress = LogProgress{position}}, .urgent = true});
}

// Lets the committer finish. After a stop it gets only a few seconds for that.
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
