#include "routing/encoder_cache.h"

#include <utility>

namespace tailrace {

const EncoderCache::Entry& EncoderCache::entry_for(const TablePtr& table) {
  if (const std::uint64_t revision = router_.hidden().hiding_revision(); revision != hiding_revision_)
      [[unlikely]] {
    hiding_revision_ = revision;
    entries_.clear();
    latest_.clear();
  }
  if (const auto found = entries_.find(table.get()); found != entries_.end()) return found->second;
  const bool has_rows = table->kind == TableSchema::Kind::rows;
  if (has_rows) on_new_shape_(table, latest_[table->name]);
  Entry entry{table, router_.encoder_for(table), has_rows ? router_.keying_of(*table) : Keying::none};
  entries_.erase(std::exchange(latest_[has_rows ? table->name : TableName()], table.get()));
  return entries_.emplace(table.get(), std::move(entry)).first->second;
}

}  // namespace tailrace
