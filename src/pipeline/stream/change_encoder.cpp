#include "pipeline/stream/change_encoder.h"

#include <utility>
#include "format/values/releases.h"

namespace tailrace {

ChangeEncoder::ChangeEncoder(AttemptContext& context, const LogReader& log, ShapeTracker& shapes,
                             StreamInjector& injector)
    : router_(context.router), log_(log), shapes_(shapes), injector_(injector) {
  const std::string& topic = context.settings.topics.transactions;
  if (!topic.empty()) tally_.emplace(router_.format().context(), router_.topics().destination_of(topic));
}

void ChangeEncoder::encode(const Change& change, Batch& batch) {
  const std::size_t first = batch.records.size();
  const Keying keying = append(change, batch, true);
  if (injector_.has_windows()) injector_.note(change, keying, std::span(batch.records).subspan(first), batch);
}

Batch ChangeEncoder::encode_again(const Change& change) {
  Batch batch;
  append(change, batch, change.delivered);
  return batch;
}

void ChangeEncoder::end_transaction(std::span<Record> open_records, Batch& batch) {
  for (std::size_t end = open_records.size(); end > 0; --end) {
    Record& record = open_records[end - 1];
    if (!record.is_event || !record.topic->has_rows) continue;
    router_.format().mark_commit(batch, record);
    break;
  }
  if (tally_) tally_->end(log_.transaction_label(), batch);
}

Keying ChangeEncoder::append(const Change& change, Batch& batch, bool is_new) {
  const auto append_with = [&](TableEncoder& encoder) {
    if (tally_ && (change.table->kind != TableSchema::Kind::messages ||
                   router_.settings().format.release >= format::since::message_transaction)) {
      tally_->encode(change, log_.transaction_label(), encoder, batch);
    } else {
      encoder.encode(change, batch);
    }
  };
  // A TRUNCATE may come with the shape that the catalog has today, so that is not kept as the log's shape.
  if (change.operation == Operation::truncate) [[unlikely]] {
    append_with(*router_.truncate_encoder_for(change.table));
    return router_.keying_of(*change.table);
  }
  Entry& entry = entry_for(change.table);
  if (entry.lacks_key) [[unlikely]]
    shapes_.on_keyless_row(change.table->name);
  append_with(*entry.encoder);
  if (entry.outbox && is_new) [[unlikely]] {
    if (!entry.outbox->note_streamed(change, shapes_.outbox_news(change.table->name))) entry.outbox.reset();
  }
  return entry.keying;
}

ChangeEncoder::Entry& ChangeEncoder::entry_for(const TablePtr& table) {
  if (const std::uint64_t revision = router_.hidden().hiding_revision(); revision != hiding_revision_)
      [[unlikely]] {
    hiding_revision_ = revision;
    entries_.clear();
    latest_.clear();
  }
  if (const auto found = entries_.find(table.get()); found != entries_.end()) return found->second;
  const bool has_rows = table->kind == TableSchema::Kind::rows;
  const bool lacks_key = has_rows && !shapes_.on_shape(table, latest_[table->name]);
  const auto on_doubt = [this, name = table->name] {
    shapes_.on_stale(name, {.reason = "its rule could not judge some of its changes"});
  };
  Entry entry{table, lacks_key ? router_.keyless_encoder_for(*table) : router_.encoder_for(table, on_doubt),
              has_rows ? router_.keying_of(*table) : Keying::none, lacks_key};
  entry.outbox = OutboxTracker::of(table, router_.outboxes(), router_.transformer());
  entries_.erase(std::exchange(latest_[has_rows ? table->name : TableName()], table.get()));
  return entries_.emplace(table.get(), std::move(entry)).first->second;
}

}  // namespace tailrace
