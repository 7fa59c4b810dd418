#include "pipeline/stream/streamer.h"

#include <utility>

namespace tailrace {

Streamer::Streamer(AttemptContext& context, LogReader& log, StreamInjector& injector,
                   std::optional<SplitTransaction> resumed, std::optional<Position>& hiding_held_until)
    : log_(log),
      injector_(injector),
      monitor_(context.monitor),
      stop_(context.stop.get_token()),
      shows_ordinals_(context.settings.format.type == FormatType::maxwell),
      shapes_(context, log, injector, hiding_held_until),
      encoder_(context, log, shapes_, injector),
      batcher_(context, log, shapes_, std::move(resumed)),
      truncates_(context, encoder_, batcher_, injector),
      takeover_(context) {}

void Streamer::run(const std::function<bool()>& is_done, bool may_sleep) {
  may_sleep_ = may_sleep && log_.can_wake();
  const std::stop_callback wake_at_stop(stop_, [this] { log_.wake(); });
  injector_.wake_for_batches(&log_);
  try {
    follow(is_done);
  } catch (...) {
    injector_.wake_for_batches(nullptr);
    batcher_.submit_whole_if_any(true);
    throw;
  }
  injector_.wake_for_batches(nullptr);
  batcher_.submit_whole(true);
  batcher_.await_committed();
  batcher_.acknowledge();
}

void Streamer::follow(const std::function<bool()>& is_done) {
  for (std::uint64_t asked_at = 0;;) {
    check_stop(stop_);
    const LogEvent event = log_.next(patience());
    on_event(event);
    if (event.kind == LogEvent::Kind::finished) return;
    batcher_.acknowledge();
    if (batcher_.in_transaction()) continue;

    shapes_.between_transactions();
    if (injector_.has_waiting()) {
      injector_.serve(log_, [this] { batcher_.submit_whole(false); });
      batcher_.await_room();
    }
    // `is_done` can cost more than a small transaction, so it is asked only at a pause or after a delivery.
    const bool may_ask = event.kind == LogEvent::Kind::quiet ||
                         std::exchange(asked_at, batcher_.whole_count()) != batcher_.whole_count();
    if (may_ask && !batcher_.is_resuming() && !shapes_.has_news() && is_done()) return;
  }
}

// How long to wait for the log's next event.
Milliseconds Streamer::patience() {
  if (batcher_.in_transaction()) return wait_slice;
  if (!batcher_.batch().records.empty())
    return Milliseconds::zero();  // They leave if nothing follows at once.
  if (injector_.is_busy()) return Milliseconds(2);
  // A sound database gives its next sign of life within about a second.
  constexpr Milliseconds idle_wait{1500};
  return may_sleep_ && has_just_heard_ && !injector_.has_waiting() ? idle_wait : wait_slice;
}

void Streamer::on_event(const LogEvent& event) {
  switch (event.kind) {
    case LogEvent::Kind::begin:
      changes_seen_ = 0;
      batcher_.begin_transaction();
      break;
    case LogEvent::Kind::change:
      on_change(*event.change);
      break;
    case LogEvent::Kind::commit:
      on_commit();
      break;
    case LogEvent::Kind::quiet:
      has_just_heard_ = log_.take_sign_of_life();
      if (has_just_heard_) monitor_.heard_from_source();
      batcher_.on_quiet();
      break;
    case LogEvent::Kind::stale:
      shapes_.on_stale(*event.table, event.drift ? *event.drift : Drift());
      break;
    case LogEvent::Kind::altered:
      shapes_.on_altered(*event.alteration);
      break;
    case LogEvent::Kind::finished:
      require(!batcher_.in_transaction(), "the log finishes between transactions");
      break;
  }
}

void Streamer::on_change(const Change& change) {
  transaction_time_us_ = change.time_us;
  const std::uint64_t place = changes_seen_++;
  if (change.delivered || batcher_.has_taken(change)) {
    pass_over(change);
    return;
  }
  takeover_.finish(batcher_.batch());
  batcher_.make_room(change);
  if (change.operation == Operation::truncate) {
    shapes_.on_truncate(change.table->name, change.xid);
    truncates_.handle(change);
  } else if (shows_ordinals_) {
    // A source's own ordinals have gaps, and on MySQL very large ones.
    Change numbered = change;
    numbered.ordinal = place;
    encoder_.encode(numbered, batcher_.batch());
  } else {
    encoder_.encode(change, batcher_.batch());
  }
}

// The sink has this change already, from Debezium or from before a restart.
void Streamer::pass_over(const Change& change) {
  const bool is_from_debezium = change.delivered && !batcher_.is_resuming();
  if (!is_from_debezium && !encoder_.counts_events()) return;
  const bool has_records = change.operation != Operation::truncate || truncates_.is_encoded(change);
  Batch records = has_records ? encoder_.encode_again(change) : Batch();
  if (is_from_debezium) takeover_.note_delivered(change.table, std::move(records));
}

void Streamer::on_commit() {
  batcher_.end_transaction(transaction_time_us_, [this] {
    takeover_.finish(batcher_.batch());
    encoder_.end_transaction(batcher_.open_records(), batcher_.batch());
    shapes_.on_commit();
  });
}

}  // namespace tailrace
