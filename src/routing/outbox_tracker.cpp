#include "routing/outbox_tracker.h"

#include <algorithm>
#include <string>
#include <utility>

#include "base/hash.h"
#include "format/values/row_description.h"

namespace tailrace {

std::unique_ptr<OutboxTracker> OutboxTracker::of(const TablePtr& table, OutboxLedger& ledger,
                                                 const Transformer& transformer) {
  if (table->kind != TableSchema::Kind::rows || !ledger.awaits_first_read(table->name)) return nullptr;
  const TableRule rule = transformer.hidden().rule_for(*table);
  if (rule.outbox == nullptr) return nullptr;
  return std::make_unique<OutboxTracker>(table, ledger, transformer.shaping_for(table), rule);
}

OutboxTracker::OutboxTracker(TablePtr table, OutboxLedger& ledger, std::unique_ptr<Transform> shaping,
                             const TableRule& rule)
    : table_(std::move(table)),
      ledger_(ledger),
      shaping_(std::move(shaping)),
      is_known_by_key_(!table_->key.empty() && shaping_->table()->key.size() == table_->key.size()) {
  const OutboxSettings& outbox = *rule.outbox;
  std::vector<std::string> names = table_->key_names();
  std::erase_if(names, [&](const std::string& name) { return name == outbox.id; });
  names.insert(names.end(), {outbox.id, outbox.key, outbox.route_by, outbox.payload});
  const std::vector<Column>& shown = shaping_->table()->columns;
  for (const std::string& name : names) {
    const auto column = std::ranges::find(shown, name, &Column::name);
    if (column != shown.end()) event_columns_.push_back(column - shown.begin());
  }
}

bool OutboxTracker::note_streamed(const Change& change, OutboxNews& news) {
  if (!ledger_.awaits_first_read(table_->name)) return false;
  if (change.operation == Operation::remove) {
    if (const auto hash = hash_before(change)) ledger_.remove(table_->name, *hash, news);
    if (!latest_.empty()) latest_.erase(key_hash(change.before));
    return true;
  }
  const auto hash = is_known_by_key_ ? key_hash(change.after) : event_hash(change.after, change.before);
  if (!hash) return true;
  if (change.operation == Operation::insert) {
    add(change.after, *hash, news);
  } else if (const auto old = hash_before(change); old && old != hash) {
    if (!ledger_.remove(table_->name, *old, news)) return true;
    // A backfill may have fetched the row before this update, and look it up afterwards.
    if (!table_->key.empty()) ledger_.add(table_->name, *old, news);
    add(change.after, *hash, news);
  }
  return true;
}

bool OutboxTracker::may_read(const KeyCursor& after) {
  if (after.empty()) ledger_.begin_read(table_->name, !is_known_by_key_);
  return !ledger_.has_lost_track(table_->name);
}

// Both hashes are tried, since the table may have had another key, or another rule, when the row was sent.
bool OutboxTracker::was_sent(const Change& row) {
  if (!table_->key.empty() && ledger_.unmet(table_->name, key_hash(row.after)) > 0) return true;
  const std::optional<std::uint64_t> hash = event_hash(row.after);
  if (!hash) return false;
  const std::uint32_t unmet = ledger_.unmet(table_->name, *hash);
  if (is_known_by_key_ && unmet == 0) return false;  // The cursor accounts for it.
  return ++unconfirmed_[*hash] <= unmet;
}

OutboxNews OutboxTracker::confirm_read() {
  return ledger_.count_read(table_->name, std::exchange(unconfirmed_, {}));
}

std::uint64_t OutboxTracker::key_hash(Row row) const {
  std::string identity;
  for (const std::size_t index : table_->key) append_identity(identity, row[index]);
  return hash64(identity);
}

std::optional<std::uint64_t> OutboxTracker::event_hash(Row row, Row old_row) {
  const Change whole{.table = table_, .before = old_row, .after = row};
  const Change& shown = *shaping_->apply(whole);
  std::string identity;
  for (const std::size_t index : event_columns_) {
    const Value& value = format::known_value(shown.after, shown.before, index);
    if (value.kind() == Value::Kind::absent || value.kind() == Value::Kind::unchanged) return std::nullopt;
    append_identity(identity, value);
  }
  return hash64(identity);
}

void OutboxTracker::add(Row row, std::uint64_t hash, OutboxNews& news) {
  ledger_.add(table_->name, hash, news);
  if (is_known_by_key_ || table_->key.empty()) return;
  constexpr std::size_t latest_max = 100'000;
  if (latest_.size() == latest_max) latest_.clear();
  latest_[key_hash(row)] = hash;
}

std::optional<std::uint64_t> OutboxTracker::hash_before(const Change& change) {
  const Row keyed = change.before.empty() ? change.after : change.before;
  if (is_known_by_key_) return key_hash(keyed);
  if (const auto found = latest_.find(key_hash(keyed)); found != latest_.end()) return found->second;
  return change.before.empty() ? std::nullopt : event_hash(change.before);
}

}  // namespace tailrace
