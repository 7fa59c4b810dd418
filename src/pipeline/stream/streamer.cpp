#include "pipeline/stream/streamer.h"

#include <utility>

#include <algorithm>
#include "base/failpoint.h"
#include "base/log.h"
#include "pipeline/stream/takeover.h"
#include "pipeline/stream/truncate_sweep.h"
#include "pipeline/tables/jobs.h"

namespace tailrace {

namespace {

// Of a table that is gone, too little may be known for its rule to fit.
bool is_blind_truncate(const Change& change) {
  return change.operation == Operation::truncate && change.table->dropped;
}

bool has_same_shape(const TableSchema& a, const TableSchema& b) {
  const auto facts = [](const Column& column) {
    return std::tie(column.name, column.type.kind, column.type.precision, column.type.scale,
                    column.type.labels, column.nullable);
  };
  // Where tables have no ids, a new object comes only after a statement about the table.
  return !a.id.empty() && a.id == b.id && a.numbered == b.numbered &&
         std::ranges::equal(a.columns, b.columns, {}, facts, facts);
}

}  // namespace

Streamer::Streamer(LogReader& log, const Pipeline& pipeline, Router& router, Committer& committer,
                   StreamInjector& injector, std::optional<SplitTransaction> split, std::stop_token stop)
    : log_(log),
      pipeline_(pipeline),
      router_(router),
      catalog_(std::bind_front(&LogReader::columns_today, &log)),
      encoders_(router, std::bind_front(&Streamer::on_new_shape, this)),
      injector_(injector),
      committer_(committer),
      tuning_(pipeline.tuning),
      stop_(std::move(stop)),
      resumed_(std::move(split)),
      submitted_position_(log.position()),
      submitted_at_(Clock::now()) {
  const std::string& topic = pipeline.settings.topics.transactions;
  if (!topic.empty()) tally_.emplace(router.format().context(), router.topics().destination_of(topic));
}

void Streamer::run(const std::function<bool()>& is_done) {
  try {
    follow(is_done);
  } catch (...) {
    if (holds_whole_transactions() && !ending_transaction_) submit_whole(true);
    throw;
  }
  submit_whole(true);
  while (!committer_.wait_until_committed(wait_slice)) stand_by();
  acknowledge();
}

void Streamer::follow(const std::function<bool()>& is_done) {
  for (auto asked_at = submitted_at_;;) {
    check_stop(stop_);
    const LogEvent event = log_.next(patience());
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
      case LogEvent::Kind::stale:
        news_.stale.insert(*event.table);
        break;
      case LogEvent::Kind::altered:
        on_altered(*event.alteration);
        break;
      case LogEvent::Kind::finished:
        require(!in_transaction_, "the log finishes between transactions");
        return;
    }
    acknowledge();
    if (in_transaction_) continue;
    if (std::optional<Position>& held = router_.hiding_held_until(); held && log_.has_reached(*held))
        [[unlikely]] {
      router_.hidden().release();
      held.reset();
    }
    if (injector_.has_insertions()) let_insertions_in();
    // Not after each transaction: comparing positions can cost more than a small one does.
    const bool paused =
        event.kind == LogEvent::Kind::quiet || std::exchange(asked_at, submitted_at_) != submitted_at_;
    if (paused && !resumed_ && !has_news_of_tables() && is_done()) return;
  }
}

Milliseconds Streamer::patience() const {
  if (in_transaction_) return wait_slice;
  if (!batch_.records.empty()) return Milliseconds::zero();  // They leave as soon as nothing follows them.
  return injector_.is_busy() ? Milliseconds(2) : wait_slice;
}

void Streamer::let_insertions_in() {
  injector_.serve(log_, [this] { submit_whole(false); });
  wait_for_room();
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
  if (change.delivered || (resumed_ && change.ordinal < resumed_->changes_taken)) {
    pass_over(change);
    return;
  }
  finish_takeover();
  // Before a change and not after one, so that a transaction's last record is still here at its commit.
  if (batch_.bytes.size() >= tuning_.batch_bytes_max) {
    if (holds_whole_transactions()) {
      submit_whole(false);
    } else {
      submit_part(change.ordinal, false);
    }
    wait_for_room();
  }
  if (batch_.records.empty()) {
    batch_begun_ = Clock::now();
    batch_.reserve_like(last_size_);
  }
  if (change.operation == Operation::truncate) {
    on_truncate(change);
  } else {
    take(change);
  }
}

void Streamer::on_new_shape(const TablePtr& shape, const TableSchema* before) {
  router_.hidden().accept(*shape, catalog_);
  if (before != nullptr && has_same_shape(*shape, *before)) return;
  injector_.note_new_shape(shape->name);
  router_.refuse_to_withhold(*shape);
  if (router_.keying_of(*shape) == Keying::exact && !router_.withholds(*shape))
    news_.written.emplace_back(shape->name, router_.describe(shape));
}

void Streamer::on_altered(const Alteration& alteration) {
  router_.hidden().alter(alteration, catalog_);
  injector_.note_new_shape(alteration.table);
  injector_.note_new_shape(alteration.new_name);
  if (alteration.created || alteration.new_name != alteration.table)
    news_.replaced.insert(alteration.new_name);
}

// Its records are in the sink already. They still count in their transaction.
void Streamer::pass_over(const Change& change) {
  const bool is_handed_over = change.delivered && !resumed_;
  Batch unsent;
  if ((tally_ || is_handed_over) && has_record(change) && !is_blind_truncate(change)) encode(change, unsent);
  if (!is_handed_over) return;
  handed_over_ = std::move(unsent);
  handed_over_table_ = change.table;
}

void Streamer::finish_takeover() {
  if (handed_over_.records.empty()) return;
  if (!topics_) topics_ = pipeline_.sink.open_topics(stop_);
  Batch last = std::exchange(handed_over_, {});
  const auto is_keyed_row = [](const Record& record) {
    return record.topic->has_rows && !record.key.is_null();
  };
  if (topics_ && std::ranges::any_of(last.records, is_keyed_row))
    complete_last_change(std::move(last), *router_.inspector_for(handed_over_table_), *topics_, batch_);
}

Keying Streamer::encode(const Change& change, Batch& batch) {
  const auto encode_with = [&](TableEncoder& encoder) {
    if (tally_) {
      tally_->encode(change, log_.transaction_label(), encoder, batch);
    } else {
      encoder.encode(change, batch);
    }
  };
  // A truncate may come with today's shape, which must not pass for the log's.
  if (change.operation == Operation::truncate) [[unlikely]] {
    encode_with(*router_.encoder_for(change.table));
    return router_.keying_of(*change.table);
  }
  const auto& [table, encoder, keying] = encoders_.entry_for(change.table);
  encode_with(*encoder);
  return keying;
}

void Streamer::take(const Change& change) {
  const std::size_t first_record = batch_.records.size();
  const Keying keying = encode(change, batch_);
  if (injector_.is_watching())
    injector_.note(change, keying, std::span(batch_.records).subspan(first_record), batch_);
}

// False for a truncate that is skipped, or that deletes keys.
bool Streamer::has_record(const Change& change) {
  if (change.operation != Operation::truncate) return true;
  const TruncateMode mode = pipeline_.settings.tables.truncate;
  if (mode != TruncateMode::delete_keys) return mode == TruncateMode::event;
  if (router_.keying_of(*change.table) == Keying::none) return true;
  if (!topics_) topics_ = pipeline_.sink.open_topics(stop_);
  return topics_ == nullptr;
}

void Streamer::on_truncate(const Change& change) {
  const std::string table = change.table->name.dotted();
  const Settings& settings = pipeline_.settings;
  injector_.note_truncate(change.table->name);
  if (!router_.topic_for(*change.table).has_rows) return;  // An outbox.
  if (has_record(change)) {
    if (!settings.format.has_truncate_events())
      log::warning("{} was truncated, which this format.type has no record for", table);
    if (is_blind_truncate(change)) {
      router_.remover_for(*change.table)->encode(change, batch_);
    } else {
      take(change);
    }
  } else if (settings.tables.truncate == TruncateMode::skip || settings.format.drops_deletes()) {
    log::warning(
        "{} was truncated; its topic keeps the rows, since {}", table,
        settings.tables.truncate == TruncateMode::skip ? "tables.truncate is skip" : "deletes are not sent");
  } else if (const Topic& topic = router_.topic_for(*change.table); router_.topics().is_shared(topic)) {
    throw Failure(fmt::format("{} was truncated, but its keys cannot be told from the others in topic {}",
                              table, topic.name),
                  "set tables.truncate to skip or event");
  } else {
    sweep(change);
  }
}

// Until the sweep is over the truncate does not count as taken, so a restart does it again.
void Streamer::sweep(const Change& truncate) {
  if (holds_whole_transactions()) submit_whole(false);
  submit_part(truncate.ordinal, true);
  while (!committer_.wait_until_committed(wait_slice)) stand_by();

  TAILRACE_FAILPOINT("truncate.before-sweep");
  constexpr std::size_t batches_per_commit = 64;
  std::size_t batches = 0;
  const auto hand_on = [&] {
    if (batch_.bytes.size() < tuning_.batch_bytes_max) return;
    submit_part(truncate.ordinal, ++batches % batches_per_commit == 0);
    wait_for_room();
  };
  const std::uint64_t keys =
      sweep_topic(*topics_, router_, truncate, batch_, hand_on, PeriodicCallback([this] { stand_by(); }));
  TAILRACE_FAILPOINT("truncate.swept");
  injector_.note_truncate(truncate.table->name);  // A window may have opened meanwhile.
  log::info("{} was truncated: deleting {} keys", truncate.table->name.dotted(), keys);
}

void Streamer::on_commit() {
  ending_transaction_ = true;
  finish_takeover();
  for (std::size_t end = batch_.records.size(); end > transaction_start_.records; --end) {
    Record& record = batch_.records[end - 1];
    if (!record.is_event || !record.topic->has_rows) continue;
    router_.format().mark_commit(batch_, record);
    break;
  }
  if (tally_) tally_->end(log_.transaction_label(), batch_);

  if (part_submitted_ || batch_.records.size() > transaction_start_.records)
    transaction_times_us_.push_back(transaction_time_us_);
  const bool ends_split = part_submitted_ || resumed_ || !news_.stale.empty();
  in_transaction_ = false;
  ending_transaction_ = false;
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
  // A position that stands still is committed too, less often: only a commit shows that the sink is lost.
  const auto idle = Clock::now() - submitted_at_;
  const bool idle_position_due =
      !in_transaction_ && idle >= tuning_.idle_commit_interval &&
      (log_.position() != submitted_position_ || idle >= 3 * tuning_.idle_commit_interval);
  if (holds_whole_transactions() || idle_position_due || (!in_transaction_ && has_news_of_tables())) {
    submit_whole(true);
    wait_for_room();
  }
}

bool Streamer::holds_whole_transactions() const {
  return in_transaction_ ? transaction_start_.records > 0 : !batch_.records.empty();
}

void Streamer::submit_whole(bool urgent) {
  last_size_ = batch_.mark();
  Batch open_part = in_transaction_ ? batch_.split_off(transaction_start_) : Batch{};
  transaction_start_ = {};
  submitted_position_ = log_.position();
  submitted_at_ = Clock::now();
  committer_.submit({.batch = std::exchange(batch_, std::move(open_part)),
                     .advance = step_to(resumed_),
                     .urgent = urgent,
                     .transaction_times_us = std::exchange(transaction_times_us_, {})});
}

void Streamer::submit_part(std::uint64_t changes_taken, bool urgent) {
  part_submitted_ = true;
  last_size_ = batch_.mark();
  TAILRACE_FAILPOINT("stream.inside-transaction");
  transaction_start_ = {};
  committer_.submit({.batch = std::exchange(batch_, {}),
                     .advance = step_to(SplitTransaction{log_.transaction_id(), changes_taken}),
                     .whole = false,
                     .urgent = urgent});
}

std::function<void(State&)> Streamer::step_to(std::optional<SplitTransaction> split) {
  const std::uint64_t revision = router_.hidden().revision();
  std::optional<HiddenTables> hidden;
  if (std::exchange(hidden_revision_, revision) != revision) hidden = router_.hidden().stored();
  const Settings& settings = pipeline_.settings;
  return [position = log_.position(), split = std::move(split), time_us = whole_time_us_,
          news = std::exchange(news_, {}), hidden = std::move(hidden),
          clears = settings.tables.on_drop == DropMode::delete_keys &&
                   settings.sink.type == SinkType::kafka](State& state) {
    state.checkpoint.position = position;
    state.checkpoint.split = split;
    if (time_us != 0) state.checkpoint.source_time_us = time_us;
    if (hidden && *hidden != state.hidden()) state.edit_hidden() = *hidden;
    news.apply(state, clears);
  };
}

bool Streamer::has_news_of_tables() const {
  return !news_.is_empty() || hidden_revision_ != router_.hidden().revision();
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
  TAILRACE_FAILPOINT("stream.acknowledged");
}

}  // namespace tailrace
