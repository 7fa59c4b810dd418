#include "pipeline/stream/stream_batcher.h"

#include <fmt/core.h>
#include <utility>
#include "base/failpoint.h"

namespace tailrace {

StreamBatcher::StreamBatcher(AttemptContext& context, LogReader& log, ShapeTracker& shapes,
                             std::optional<SplitTransaction> resumed)
    : log_(log),
      shapes_(shapes),
      committer_(context.committer),
      tuning_(context.tuning),
      records_max_(context.committer.batch_records()),
      stop_(context.stop.get_token()),
      resumed_(std::move(resumed)),
      submitted_position_(log.position()) {}

void StreamBatcher::begin_transaction() {
  in_transaction_ = true;
  transaction_start_ = batch_.mark();
  if (resumed_ && resumed_->id != log_.transaction_id()) {
    throw Failure(
        fmt::format("transaction {} is partly delivered, but the log now goes on with {} in its place",
                    resumed_->id, log_.transaction_id()),
        "the database lost changes that were already published; run `tailrace resync FILE --yes`");
  }
}

void StreamBatcher::begin_batch(const Change& change) {
  if (is_full()) {
    if (holds_whole_transactions()) {
      submit_whole(false);
    } else {
      submit_part(change.ordinal, false);
    }
    await_room();
  }
  if (!batch_.records.empty()) return;
  batch_begun_ = Clock::now();
  batch_.reserve_like(last_size_);
}

void StreamBatcher::end_transaction(std::int64_t time_us, const std::function<void()>& finish) {
  ending_transaction_ = true;
  finish();
  ending_transaction_ = false;
  if (part_submitted_ || !open_records().empty()) transaction_times_us_.push_back(time_us);
  const bool cannot_wait = part_submitted_ || resumed_ || shapes_.has_stale_tables();
  in_transaction_ = false;
  part_submitted_ = false;
  resumed_.reset();
  whole_time_us_ = time_us;

  const auto now = Clock::now();
  const bool is_due = batch_.records.empty() ? now - submitted_at_ >= tuning_.idle_commit_interval
                                             : now - batch_begun_ >= tuning_.batch_age_max;
  if (cannot_wait || is_due || batch_.bytes.size() >= tuning_.batch_bytes) {
    submit_whole(is_due);
    await_room();
  }
}

void StreamBatcher::on_quiet() {
  // Even a position that stands still is committed now and then, since only a commit shows that this instance
  // has been fenced.
  const auto idle = Clock::now() - submitted_at_;
  const bool position_is_due =
      idle >= tuning_.idle_commit_interval &&
      (idle >= 3 * tuning_.idle_commit_interval || log_.position() != submitted_position_);
  if (holds_whole_transactions() || (!in_transaction_ && (position_is_due || shapes_.has_news()))) {
    submit_whole(true);
    await_room();
  }
}

bool StreamBatcher::holds_whole_transactions() const {
  return in_transaction_ ? transaction_start_.records > 0 : !batch_.records.empty();
}

void StreamBatcher::submit_whole(bool urgent) {
  last_size_ = batch_.mark();
  Batch open_part = in_transaction_ ? batch_.split_off(transaction_start_) : Batch{};
  transaction_start_ = {};
  submitted_position_ = log_.position();
  submitted_at_ = Clock::now();
  ++whole_count_;
  committer_.submit({.batch = std::exchange(batch_, std::move(open_part)),
                     .update = update_to(resumed_),
                     .urgent = urgent,
                     .transaction_times_us = std::exchange(transaction_times_us_, {})});
}

void StreamBatcher::submit_whole_if_any(bool urgent) {
  if (holds_whole_transactions() && !ending_transaction_) submit_whole(urgent);
}

void StreamBatcher::submit_part(std::uint64_t ordinal, bool urgent) {
  part_submitted_ = true;
  last_size_ = batch_.mark();
  TAILRACE_FAILPOINT("stream.inside-transaction");
  shapes_.on_part();
  transaction_start_ = {};
  committer_.submit({.batch = std::exchange(batch_, {}),
                     .update = update_to(SplitTransaction{log_.transaction_id(), ordinal}),
                     .whole = false,
                     .urgent = urgent});
}

StateUpdate StreamBatcher::update_to(std::optional<SplitTransaction> split) {
  StateUpdate update = shapes_.take_news();
  update.progress = {log_.position(), std::move(split), whole_time_us_};
  return update;
}

void StreamBatcher::await_room() {
  while (!committer_.wait_for_room(wait_slice)) keep_alive();
}

void StreamBatcher::await_committed() {
  while (!committer_.wait_until_committed(wait_slice)) keep_alive();
}

void StreamBatcher::keep_alive() {
  check_stop(stop_);
  acknowledge();
  log_.keep_alive();
}

void StreamBatcher::acknowledge_commits() {
  acknowledged_commits_ = committer_.commit_count();
  if (const auto position = committer_.committed_position()) log_.acknowledge(*position);
  TAILRACE_FAILPOINT("stream.acknowledged");
}

}  // namespace tailrace
