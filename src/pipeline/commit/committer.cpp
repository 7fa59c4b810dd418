#include "pipeline/commit/committer.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/beat.h"
#include "base/failpoint.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/watchdog.h"
#include "connector/overlapping_sink.h"
#include "pipeline/tables/transitions.h"

namespace tailrace {
namespace {

void make_ready_to_commit(Sink& sink, State& state) {
  state.checkpoint.written_at_ms = wall_time_ms();
  sink.amend(state);
}

}  // namespace

void commit_state(Sink& sink, State& state) {
  make_ready_to_commit(sink, state);
  sink.commit(state);
}

Committer::Committer(Sink& sink, State state, PublishedTables& tables, TopicKeys& keys,
                     OutboxLedger& outboxes, const Tuning& tuning, Monitor& monitor,
                     std::stop_source on_failure)
    : sink_(sink),
      tables_(tables),
      keys_(keys),
      outboxes_(outboxes),
      tuning_(tuning),
      limit_(sink.commit_limit()),
      monitor_(monitor),
      on_failure_(std::move(on_failure)),
      queue_(tuning.queue_bytes_max),
      state_(std::move(state)),
      published_revision_(state_.tables_revision()),
      committed_position_(state_.checkpoint.position),
      thread_("committer", [this](const std::stop_token&) { run(); }) {}

std::uint64_t Committer::submit(Delivery delivery) {
  const std::uint64_t count = queue_.push(std::move(delivery));
  monitor_.queue_bytes = queue_.bytes();
  return count;
}

bool Committer::wait_until_committed(Milliseconds wait, std::optional<std::uint64_t> count) {
  const std::uint64_t wanted = count.value_or(queue_.pushed_count());
  const Lock lock(mutex_);
  return progressed_.wait_for(mutex_, wait, [&]() REQUIRES(mutex_) {
    return committed_ >= wanted || failure_;
  }) && committed_ >= wanted;
}

void Committer::await_committed(const std::stop_token& stop, std::optional<std::uint64_t> count) {
  while (!wait_until_committed(wait_slice, count)) {
    check_stop(stop);
    // After a failure the wait returns at once, and a job's own stop comes only a little later.
    check_stop(on_failure_.get_token());
  }
}

std::optional<Position> Committer::committed_position() const {
  const Lock lock(mutex_);
  return committed_position_;
}

bool Committer::wait_until_ended(Milliseconds wait) {
  const Lock lock(mutex_);
  return progressed_.wait_for(mutex_, wait, [&]() REQUIRES(mutex_) { return ended_; });
}

std::exception_ptr Committer::failure() const {
  const Lock lock(mutex_);
  return failure_;
}

void Committer::run() {
  const WatchdogScope signs(monitor_.writer_ticks);
  monitor_.writer_began(state_, tables_.get());
  std::exception_ptr failure;
  try {
    while (!queue_.is_spent()) {
      constexpr Milliseconds idle_wait{2000};
      constexpr Milliseconds busy_wait{10};
      feed_watchdog();
      if (sent_ && queue_.bytes() == 0) await_sent_commit();
      if (auto delivery = queue_.pop(uncommitted_since_ ? busy_wait : until_next_beat(idle_wait)))
        take(*delivery);
      if (commit_is_due()) {
        if (!whole_ && !urgent_)
          log::warning(
              "a source transaction outlasts the sink's transaction timeout: committing its first part");
        commit();
      }
      if (!uncommitted_since_ && Clock::now() - busy_at_ >= tuning_.idle_commit_interval) {
        release_freed_memory();
        busy_at_ = Clock::now();
      }
    }
    await_sent_commit();
    if (uncommitted_since_ && whole_) commit();
  } catch (...) {
    failure = std::current_exception();
  }
  monitor_.queue_bytes = 0;
  monitor_.writer_ended(uncommitted_since_.has_value());
  if (failure) on_failure_.request_stop();
  {
    const Lock lock(mutex_);
    failure_ = failure;
    ended_ = true;
  }
  progressed_.notify_all();
}

// Commits what was written so far, unless the delivery can join it.
void Committer::make_room_for(const Delivery& delivery) {
  const Load load = uncommitted_.plus(Load::of(delivery.batch));
  if (whole_ && !delivery.whole) {
    // Whole transactions neither wait for a long one to end, nor take the room that it needs. One that will
    // be split in any case fills the commit.
    const std::optional<Load> rest = queue_.load_through_whole();
    const bool fits_alone = rest && fits(Load::of(delivery.batch).plus(*rest));
    if (!rest || !fits(fits_alone ? load.plus(*rest) : load)) commit_and_go_on();
  } else if (!fits(load)) {
    if (!whole_ && !std::exchange(has_split_, true))
      log::info("a source transaction is too large for one commit of this sink: such are committed in parts");
    commit_and_go_on();
  }
}

void Committer::take(Delivery& delivery) {
  if (uncommitted_since_) make_room_for(delivery);
  if (delivery.batch.records.size() > limit_.records) {
    throw Failure(fmt::format("one change makes more records than the {} that the sink takes in a commit",
                              limit_.records),
                  "a truncate event goes to each topic that a column chooses: set tables.truncate to skip");
  }
  uncommitted_ = uncommitted_.plus(Load::of(delivery.batch));
  if (!uncommitted_since_) uncommitted_since_ = Clock::now();
  if (!delivery.topics.empty()) sink_.prepare(delivery.topics);
  stats_.add(delivery.batch);
  std::ranges::copy(delivery.transaction_times_us, std::back_inserter(stats_.transaction_times_us));
  monitor_.queue_bytes = queue_.bytes();
  monitor_.sink_called(stats_.bytes);
  sink_.write(delivery.batch);
  monitor_.sink_returned();
  TAILRACE_FAILPOINT("commit.records-written");
  apply(delivery.update);
  ++taken_;
  whole_ = delivery.whole;
  urgent_ = delivery.urgent || (urgent_ && whole_);
}

void Committer::apply(StateUpdate& update) {
  Checkpoint& checkpoint = state_.checkpoint;
  if (update.progress) {
    checkpoint.position = std::move(update.progress->position);
    checkpoint.split = std::move(update.progress->split);
    checkpoint.resync = false;
    if (update.progress->source_time_us != 0) checkpoint.source_time_us = update.progress->source_time_us;
  }
  if (update.requests_read) checkpoint.requests_read = *update.requests_read;
  if (update.hidden && *update.hidden != state_.hidden()) state_.edit_hidden() = std::move(*update.hidden);
  apply_events(update.tables, state_);
}

bool Committer::commit_is_due() const {
  if (!uncommitted_since_) return false;
  const auto age = Clock::now() - *uncommitted_since_;
  const bool has_enough =
      uncommitted_.records >= limit_.usual_records || uncommitted_.bytes >= limit_.usual_bytes;
  const std::optional<Milliseconds> age_max = sink_.uncommitted_max();
  if (age_max && age >= *age_max) return true;
  if (whole_) return age >= pace_.interval() || has_enough || (urgent_ && !queue_.holds_whole());
  return urgent_;
}

void Committer::commit() {
  begin_commit();
  const auto begun = Clock::now();
  commit_state(sink_, state_);
  pace_.note_commit(Clock::now() - begun);
  TAILRACE_FAILPOINT("commit.after");
  forget_uncommitted();
  // Before the count moves, so that whoever waits for a delivery then sees its effect.
  if (std::exchange(published_revision_, state_.tables_revision()) != state_.tables_revision())
    tables_.publish(state_.tables());
  end_commit(taken_, state_.checkpoint, std::exchange(stats_, {}));
}

// For when more deliveries wait. If the sink can, they are written while it stores this commit.
void Committer::commit_and_go_on() {
  auto* const sink = dynamic_cast<OverlappingSink*>(&sink_);
  if (sink == nullptr) {
    commit();
    return;
  }
  begin_commit();
  make_ready_to_commit(sink_, state_);
  sink->send_commit(state_);
  forget_uncommitted();
  sent_ = {.taken = taken_, .checkpoint = state_.checkpoint, .stats = std::exchange(stats_, {})};
  if (std::exchange(published_revision_, state_.tables_revision()) != state_.tables_revision())
    sent_->tables = state_.tables();
}

void Committer::begin_commit() {
  await_sent_commit();
  keys_.store_pins(state_);
  outboxes_.store(state_);
  state_.checkpoint.refused_reload = monitor_.refused_reload();
  TAILRACE_FAILPOINT("commit.before");
  monitor_.sink_called(stats_.bytes);
}

void Committer::forget_uncommitted() {
  uncommitted_since_.reset();
  uncommitted_ = {};
  urgent_ = false;
}

void Committer::await_sent_commit() {
  if (!sent_) return;
  const SentCommit sent = *std::exchange(sent_, std::nullopt);
  monitor_.sink_called(sent.stats.bytes + stats_.bytes);
  dynamic_cast<OverlappingSink&>(sink_).await_commit();
  TAILRACE_FAILPOINT("commit.after");
  if (sent.tables) tables_.publish(*sent.tables);
  end_commit(sent.taken, sent.checkpoint, sent.stats);
}

void Committer::end_commit(std::uint64_t taken, const Checkpoint& checkpoint, const CommitStats& stats) {
  {
    const Lock lock(mutex_);
    committed_ = taken;
    committed_position_ = checkpoint.position;
  }
  if (stats.bytes >= tuning_.batch_bytes_max) busy_at_ = Clock::now();
  monitor_.committed(stats, checkpoint, tables_.get());
  commit_count_.fetch_add(1, std::memory_order_release);
  progressed_.notify_all();
}

}  // namespace tailrace
