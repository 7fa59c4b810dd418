#include "pipeline/stream/transaction_tally.h"

#include <algorithm>

namespace tailrace {

void TransactionTally::encode(const Change& change, std::string label, TableEncoder& encoder, Batch& batch) {
  if (label.empty()) {
    encoder.encode(change, batch);
    return;
  }
  const Batch::Mark start = batch.mark();
  if (!begun_) writer_.begin(batch, label, change.time_us);
  const std::size_t first = batch.records.size();
  const bool is_message = change.table->kind == TableSchema::Kind::messages;
  std::int64_t& table_events =
      table_events_[is_message ? "LOGICAL_DECODING_MESSAGE" : change.table->name.dotted()];
  place_ = {std::move(label), place_.events, table_events};
  Change placed = change;
  placed.place = &place_;
  encoder.encode(placed, batch);
  if (batch.records.size() == first) {
    batch.truncate(start);
    return;
  }
  begun_ = true;
  time_us_ = change.time_us;
  const auto events = std::ranges::count_if(std::span(batch.records).subspan(first), &Record::is_event);
  place_.events += events;
  table_events += events;
}

void TransactionTally::end(const std::string& label, Batch& batch) {
  std::erase_if(table_events_, [](const auto& entry) { return entry.second == 0; });
  if (std::exchange(begun_, false)) writer_.end(batch, label, time_us_, table_events_);
  table_events_.clear();
  place_ = {};
}

}  // namespace tailrace
