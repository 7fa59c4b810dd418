#include "pipeline/change_encoder.h"

#include <utility>

#include "base/log.h"

namespace tailrace {

void ChangeEncoder::encode(const Change& change, Batch& batch) {
  if (change.operation == Operation::truncate && !emits_truncate(*change.table)) return;
  encoder_for(change.table).encode(change, batch);
}

TableEncoder& ChangeEncoder::encoder_for(const TablePtr& table) {
  if (const auto found = entries_.find(table.get()); found != entries_.end()) return *found->second.encoder;
  Entry entry{table, router_.encoder_for(table)};
  entries_.erase(std::exchange(latest_[table->name], table.get()));
  return *entries_.emplace(table.get(), std::move(entry)).first->second.encoder;
}

bool ChangeEncoder::emits_truncate(const TableSchema& table) const {
  if (truncate_ == TruncateMode::skip) {
    log::warning("{} was truncated; its topic keeps the rows, since tables.truncate is skip",
                 table.name.dotted());
    return false;
  }
  if (truncate_ == TruncateMode::delete_keys && sink_compacts_ && !table.key.empty()) {
    throw Failure(
        fmt::format("{} was truncated, and its topic still holds the rows", table.name.dotted()),
        "set tables.truncate to skip to go on and keep them, or to event if the topic is not compacted");
  }
  return true;
}

}  // namespace tailrace
