#include "pipeline/streamer.h"

#include <fmt/core.h>

#include <utility>

namespace tailrace {

Streamer::Streamer(LogReader& log, ChangeEncoder& encoder, Committer& committer,
                   std::optional<SplitTransaction> split, const Tuning& tuning, std::stop_token stop)
    : log_(log),
      encoder_(encoder),
      committer_(committer),
      tuning_(tuning),
      stop_(std::move(stop)),
      resumed_(std::move(split)),
      submitted_position_(log.position()),
      submitted_at_(Clock::now()) {}

void Streamer::run() {
  try {
    follow();
  } catch (...) {
    if (holds_whole_transactions()) submit_whole(true);
    throw;
  }
  submit_whole(true);
  while (!committer_.wait_until_committed(wait_slice)) stand_by();
  acknowledge();
}

void Streamer::follow() {
  for (;;) {
    check_stop(stop_);
    // Whole transactions leave as soon as nothing follows them.
    const bool waiting = !in_transaction_ && !batch_.records.empty();
    const LogEvent event = log_.next(waiting ? Milliseconds::zero() : wait_slice);
    switch (event.kind) {
      case LogEvent::Kind::begin:
        on_begin();
        break;
      case LogEvent::Kind::change:
        on_change(*event.change);
        break;
      case LogEvent::Kind::commit:
        on_commit();
        break;
      case LogEvent::Kind::quiet:
        on_quiet();
        break;
      case LogEvent::Kind::finished:
        require(!in_transaction_, "the log finishes between transactions");
        return;
    }
    acknowledge();
  }
}

void Streamer::on_begin() {
  in_transaction_ = true;
  transaction_start_ = batch_.mark();
  if (resumed_ && resumed_->id != log_.transaction_id()) {
    throw Failure(
        fmt::format("transaction {} is partly delivered, but the log now goes on with {} in its place",
                    resumed_->id, log_.transaction_id()),
        "the database lost changes that were already published; run `tailrace resync FILE --yes`");
  }
}

void Streamer::on_change(const Change& change) {
  transaction_time_us_ = change.time_us;
  if (resumed_ && change.ordinal < resumed_->changes_taken) return;
  if (batch_.records.empty()) batch_begun_ = Clock::now();
  encoder_.encode(change, batch_);
  if (batch_.bytes.size() < tuning_.batch_bytes_max) return;
  if (holds_whole_transactions()) {
    submit_whole(false);
  } else {
    submit_part(change.ordinal + 1);
  }
  wait_for_room();
}

void Streamer::on_commit() {
  const bool ends_split = part_submitted_ || resumed_;
  in_transaction_ = false;
  part_submitted_ = false;
  resumed_.reset();
  whole_time_us_ = transaction_time_us_;

  const auto now = Clock::now();
  const bool due = batch_.records.empty() ? now - submitted_at_ >= tuning_.idle_commit_interval
                                          : now - batch_begun_ >= tuning_.batch_age_max;
  if (ends_split || due || batch_.bytes.size() >= tuning_.batch_bytes) {
    submit_whole(due);
    wait_for_room();
  }
}

void Streamer::on_quiet() {
  const bool idle_position_due = !in_transaction_ &&
                                 Clock::now() - submitted_at_ >= tuning_.idle_commit_interval &&
                                 log_.position() != submitted_position_;
  if (holds_whole_transactions() || idle_position_due) {
    submit_whole(true);
    wait_for_room();
  }
}

bool Streamer::holds_whole_transactions() const {
  return in_transaction_ ? transaction_start_.records > 0 : !batch_.records.empty();
}

void Streamer::submit_whole(bool urgent) {
  Batch open_part = in_transaction_ ? batch_.split_off(transaction_start_) : Batch{};
  transaction_start_ = {};
  submitted_position_ = log_.position();
  submitted_at_ = Clock::now();
  committer_.submit(
      {.batch = std::exchange(batch_, std::move(open_part)),
       .advance =
           [position = submitted_position_, split = resumed_, time_us = whole_time_us_](State& state) {
             state.checkpoint.position = position;
             state.checkpoint.split = split;
             if (time_us != 0) state.checkpoint.source_time_us = time_us;
           },
       .urgent = urgent});
}

void Streamer::submit_part(std::uint64_t changes_taken) {
  part_submitted_ = true;
  transaction_start_ = {};
  committer_.submit({.batch = std::exchange(batch_, {}),
                     .advance =
                         [position = log_.position(),
                          split = SplitTransaction{log_.transaction_id(), changes_taken}](State& state) {
                           state.checkpoint.position = position;
                           state.checkpoint.split = split;
                         },
                     .whole = false});
}

void Streamer::wait_for_room() {
  while (!committer_.wait_for_room(wait_slice)) stand_by();
}

void Streamer::stand_by() {
  check_stop(stop_);
  acknowledge();
  log_.keep_alive();
}

void Streamer::acknowledge() {
  const std::uint64_t commits = committer_.commit_count();
  if (commits == acknowledged_commits_) return;
  acknowledged_commits_ = commits;
  if (const auto position = committer_.committed_position()) log_.acknowledge(*position);
}

}  // namespace tailrace
