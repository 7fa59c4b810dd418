#include "pipeline/stream/truncate_handler.h"

#include <fmt/core.h>
#include <numeric>
#include <utility>
#include "base/failpoint.h"
#include "base/log.h"
#include "verify/record_list.h"

namespace tailrace {

bool TruncateHandler::is_event(const Change& truncate) const {
  const TruncateMode mode = context_.settings.tables.truncate;
  if (mode != TruncateMode::delete_keys) return mode == TruncateMode::event;
  // With no keys, or no topic to find them in, an event is all that can be sent.
  return router_.keying_of(*truncate.table) == Keying::none || !context_.sink.has_topics();
}

void TruncateHandler::handle(const Change& truncate) {
  const std::string table = truncate.table->name.dotted();
  const Settings& settings = context_.settings;
  const Topic& topic = router_.topic_for(*truncate.table);
  injector_.note_truncate(truncate.table->name);
  if (!topic.has_rows) return;  // It is an outbox.

  if (is_event(truncate)) {
    if (!settings.format.has_truncate_events())
      log::warning("{} was truncated, which this format.type has no record for", table);
    if (is_encoded(truncate)) {
      encoder_.encode(truncate, batcher_.batch());
    } else {
      // A dropped table's columns may be unknown, so its event is encoded without the table's rule.
      router_.remover_for(*truncate.table)->encode(truncate, batcher_.batch());
    }
  } else if (settings.tables.truncate == TruncateMode::skip) {
    log::warning("{} was truncated; its topic keeps the rows, since tables.truncate is skip", table);
  } else if (settings.format.drops_deletes()) {
    log::warning("{} was truncated; its topic keeps the rows, since deletes are not sent", table);
  } else if (!router_.topics().tells_keys_apart(topic, truncate.table->name)) {
    throw Failure(fmt::format("{} was truncated, but its keys cannot be told from the others in topic {}",
                              table, topic.name),
                  "set tables.truncate to skip or event");
  } else {
    delete_keys(truncate);
  }
}

// The TRUNCATE does not count as taken until its last delete is submitted, so a restart handles it again. A
// key that was deleted already is then no longer found, which makes the topic itself the cursor.
void TruncateHandler::delete_keys(const Change& truncate) {
  // All that came before must be in the topic when that is read.
  batcher_.submit_whole_if_any(false);
  batcher_.submit_part(truncate.ordinal, true);
  batcher_.await_committed();
  TAILRACE_FAILPOINT("truncate.before-sweep");
  try {
    append_deletes(truncate);
    TAILRACE_FAILPOINT("truncate.swept");
  } catch (const NoTemporarySpace& error) {
    // No later change may pass these deletes, so the stream waits until there is room.
    if (context_.until_caught_up) throw;
    throw Outage(error.what(), error.fix());
  }
  injector_.note_truncate(truncate.table->name);  // A window may have opened meanwhile.
}

// Appends a delete and a tombstone for each of the table's keys that the topic holds, and a truncate event if
// it may have held others.
void TruncateHandler::append_deletes(const Change& truncate) {
  constexpr std::size_t batches_per_commit = 64;
  if (!topics_) topics_ = context_.sink.open_topics(context_.stop.get_token());
  PeriodicCallback periodic([this] { batcher_.keep_alive(); });
  TableRecords& records =
      records_.try_emplace(truncate.table->name, router_, *topics_, *truncate.table).first->second;
  const auto remover = router_.remover_for(*truncate.table);
  const Offsets ends = records.settled_ends();
  const Offsets from = std::exchange(swept_[truncate.table->name], ends);
  RecordOwner owner(router_, *truncate.table);
  RecordList live =
      find_live_records(records, from, ends, owner, *router_.inspector_for(truncate.table, true),
                        context_.tuning.sort_bytes, periodic);
  std::size_t batches = 0;
  const auto remove = [&](const PastRecord& record) {
    batcher_.make_room(truncate);
    remover->encode_removal(truncate, record, batcher_.batch());
    if (!batcher_.is_full()) return;
    batcher_.submit_part(truncate.ordinal, ++batches % batches_per_commit == 0);
    batcher_.await_room();
  };
  read_records(records, ends, [&] { return live.next(); }, remove, periodic);
  const std::string table = truncate.table->name.dotted();
  const std::int64_t offsets = std::reduce(ends.begin(), ends.end()) - std::reduce(from.begin(), from.end());
  log::info(
      "{} was truncated: deleting {} keys{}", table, live.size(),
      context_.settings.sink.is_redis_or_nats() ? "" : fmt::format(", found among {} offsets", offsets));

  // Consumers may have rows whose records are gone. This is asked last, since the deletes push out records
  // too.
  if (!records.is_trimmed()) return;
  if (context_.settings.format.has_truncate_events()) {
    remover->encode(truncate, batcher_.batch());
  } else {
    log::warning(
        "the topic of {} has been trimmed, so keys that have no record left get no delete, and this "
        "format.type "
        "has no truncate event",
        table);
  }
}

}  // namespace tailrace
