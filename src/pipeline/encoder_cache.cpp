#include "pipeline/encoder_cache.h"

#include <utility>

namespace tailrace {

TableEncoder& EncoderCache::encoder_for(const TablePtr& table) {
  if (const auto found = entries_.find(table.get()); found != entries_.end()) return *found->second.encoder;
  Entry entry{table, router_.encoder_for(table)};
  entries_.erase(std::exchange(latest_[table->name], table.get()));
  return *entries_.emplace(table.get(), std::move(entry)).first->second.encoder;
}

}  // namespace tailrace
