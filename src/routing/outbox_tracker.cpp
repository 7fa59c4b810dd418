#include "routing/outbox_tracker.h"

#include <fmt/core.h>
#include <algorithm>
#include <string>
#include <utility>

#include "base/hash.h"
#include "format/values/row_description.h"

namespace tailrace {
namespace {

bool keeps_values_distinct(const Column& column, const TableRule& rule) {
  if (rule.leaves_out(column.name)) return false;
  const Mask* const mask = rule.mask_of(column.name);
  if (mask == nullptr || mask->kind == Mask::Kind::hash) return true;
  if (mask->kind == Mask::Kind::redact || mask->kind == Mask::Kind::truncate) return false;
  constexpr int digits_min = 16;  // A salted hash is cut to its column's length.
  return column.type.length == 0 || column.type.length >= digits_min;
}

bool keeps_keys_distinct(const TableSchema& table, const TableRule& rule) {
  return !table.key.empty() && std::ranges::all_of(table.key, [&](std::size_t index) {
    return keeps_values_distinct(table.columns[index], rule);
  });
}

// An integer has the same hash in a wider column.
int kind_of_values(const Type& type) {
  return static_cast<int>(type.kind >= TypeKind::int8 && type.kind <= TypeKind::uint64 ? TypeKind::int64
                                                                                       : type.kind);
}

}  // namespace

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
      has_cursor_(!table_->key.empty() && shaping_->table()->key.size() == table_->key.size()),
      is_known_by_key_(keeps_keys_distinct(*table_, rule)) {
  const OutboxSettings& outbox = *rule.outbox;
  const std::vector<std::string> event{outbox.id, outbox.key, outbox.route_by, outbox.payload};
  std::vector<std::string> names = table_->key_names();
  if (!is_known_by_key_) names.insert(names.end(), event.begin(), event.end());
  own_ = basis_of(names, rule);
  keyless_ = basis_of(event, rule);
}

bool OutboxTracker::note_streamed(const Change& change, OutboxNews& news) {
  if (!ledger_.awaits_first_read(table_->name)) return false;
  if (change.operation == Operation::insert) add(change, news);
  if (change.operation == Operation::update) note_update(change, news);
  if (change.operation == Operation::remove) note_delete(change, news);
  return true;
}

bool OutboxTracker::may_read(const KeyCursor& after) {
  std::vector known{own_.id};
  if (has_cursor_) known.insert(known.end(), {keyless_.id, OutboxLedger::earlier_basis});
  ledger_.require_bases(table_->name, known);
  if (after.empty()) ledger_.begin_read(table_->name, !has_cursor_);
  ledger_.begin_fetch(table_->name);
  return !ledger_.has_lost_track(table_->name);
}

bool OutboxTracker::was_sent(const Change& row) {
  if (has_cursor_) {
    const std::optional<std::uint64_t> key = hash_of(own_, row.after);
    if (key && ledger_.unmet(table_->name, *key) > 0) return true;
  }
  const std::uint64_t hidden_key = hidden_key_of(row.after);
  if (hidden_key != 0 && ledger_.is_streamed(table_->name, hidden_key)) return true;
  const std::optional<std::uint64_t> hash = hash_of(has_cursor_ ? keyless_ : own_, row.after);
  if (!hash) return false;
  const std::uint32_t unmet = ledger_.unmet(table_->name, *hash);
  if (has_cursor_ && unmet == 0) return false;  // The cursor accounts for it.
  unconfirmed_.push_back({*hash, hidden_key});
  return ++unconfirmed_counts_[*hash] <= unmet;
}

OutboxNews OutboxTracker::confirm_read() {
  OutboxNews news;
  ledger_.note_basis(table_->name, own_.id, news);
  news.append(ledger_.count_read(table_->name, std::exchange(unconfirmed_, {})));
  unconfirmed_counts_.clear();
  return news;
}

OutboxTracker::Basis OutboxTracker::basis_of(const std::vector<std::string>& names, const TableRule& rule) {
  Basis basis;
  std::string text = table_->id;
  const std::vector<Column>& shown = shaping_->table()->columns;
  for (const std::string& name : names) {
    const auto column = std::ranges::find(shown, name, &Column::name);
    const auto original = std::ranges::find(table_->columns, name, &Column::name);
    if (original == table_->columns.end()) continue;
    if (column != shown.end()) basis.columns.push_back(column - shown.begin());
    const Mask* const mask = rule.mask_of(name);
    text += fmt::format("{}\n{} {} {}\n", name, kind_of_values(original->type), original->type.scale,
                        mask == nullptr ? std::string() : describe_hiding(mask));
  }
  // What the masks make of a fixed text shows whether their keys and salts are the same.
  const std::vector<Value> probe(table_->columns.size(), Value::of_text("probe"));
  basis.id = hash64(text + std::to_string(hash_of(basis, probe).value_or(0)));
  return basis;
}

std::optional<std::uint64_t> OutboxTracker::hash_of(const Basis& basis, Row row, Row old_row) {
  if (row.empty()) return std::nullopt;
  const Change whole{.table = table_, .before = old_row, .after = row};
  const Change& shown = *shaping_->apply(whole);
  std::string identity;
  for (const std::size_t index : basis.columns) {
    const Value& value = format::known_value(shown.after, shown.before, index);
    if (value.kind() == Value::Kind::absent || value.kind() == Value::Kind::unchanged) return std::nullopt;
    append_identity(identity, value);
  }
  return hash64(identity);
}

std::uint64_t OutboxTracker::hidden_key_of(Row row, Row old_row) const {
  if (is_known_by_key_ || table_->key.empty()) return 0;
  std::string identity;
  for (const std::size_t index : table_->key)
    append_identity(identity, format::known_value(row, old_row, index));
  return hash64(identity);
}

void OutboxTracker::add(const Change& change, OutboxNews& news) {
  const std::optional<std::uint64_t> hash = hash_of(own_, change.after, change.before);
  if (!hash) {
    ledger_.lose_track(table_->name, news);
    return;
  }
  ledger_.note_basis(table_->name, own_.id, news);
  ledger_.add(table_->name, {*hash, hidden_key_of(change.after, change.before)}, news);
}

void OutboxTracker::note_delete(const Change& change, OutboxNews& news) {
  const std::uint64_t hidden_key = hidden_key_of(change.before);
  if (hidden_key != 0 && ledger_.remove_by_key(table_->name, hidden_key, news)) return;
  if (const auto hash = hash_of(own_, change.before)) {
    ledger_.remove(table_->name, *hash, news);
  } else {
    ledger_.doubt(table_->name, news);
  }
}

void OutboxTracker::note_update(const Change& change, OutboxNews& news) {
  const TableName& name = table_->name;
  const Row keyed = change.before.empty() ? change.after : change.before;
  const std::optional<std::uint64_t> old = hash_of(own_, is_known_by_key_ ? keyed : change.before);
  const std::optional<std::uint64_t> hash = hash_of(own_, change.after, change.before);
  const std::uint64_t old_key = hidden_key_of(keyed);
  const bool has_other_key =
      is_known_by_key_ ? old != hash : old_key != hidden_key_of(change.after, change.before);
  if (!has_other_key && (is_known_by_key_ || (old && old == hash))) return;

  if (old_key != 0 && ledger_.is_streamed(name, old_key) && ledger_.remove_by_key(name, old_key, news)) {
    add(change, news);
    return;
  }
  if (has_other_key) {
    ledger_.lose_track(name, news);  // The row may have crossed the place that the read has reached.
  } else if (!old || ledger_.is_fetching(name)) {
    ledger_.doubt(name, news);
  } else if (ledger_.remove(name, *old, news)) {
    add(change, news);
  }
}

}  // namespace tailrace
