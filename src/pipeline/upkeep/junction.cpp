#include "pipeline/upkeep/junction.h"
#include "format/row_description.h"

#include <algorithm>

namespace tailrace {

Hash128 identity_of(const Record& record, const Batch& batch) {
  return record.key.is_null() ? Hash128() : hash128(*batch.view(record.key));
}

Hash128 identity_of(const TableSchema& table, Row row, Row old_row) {
  std::string key;
  for (const std::size_t index : table.key) append_identity(key, format::known_value(row, old_row, index));
  return hash128(key);
}

Junction::Window::Window(Junction& junction, TableName table, std::optional<std::vector<Hash128>> keys)
    : junction_(junction), table_(std::move(table)), keys_(std::move(keys)) {
  const std::scoped_lock lock(junction_.mutex_);
  require(junction_.window_ == nullptr, "one window is open at a time");
  junction_.window_ = this;
  junction_.watching_ = true;
}

Junction::Window::~Window() {
  const std::scoped_lock lock(junction_.mutex_);
  junction_.window_ = nullptr;
  junction_.watching_ = false;
}

void Junction::Window::note(std::string_view key) {
  const std::scoped_lock lock(junction_.mutex_);
  note_locked(hash128(key));
}

void Junction::Window::note_locked(const Hash128& hash) {
  constexpr std::size_t unnarrowed_keys_max = 500'000;
  if (spoiled_ || (keys_ && !std::ranges::binary_search(*keys_, hash))) return;
  written_.insert(hash);
  spoiled_ = !keys_ && written_.size() > unnarrowed_keys_max;
}

Hash128 Junction::Window::hash_of(const Batch& batch, std::size_t record) const {
  return records_.empty() ? identity_of(batch.records[record], batch) : records_[record];
}

void Junction::Window::narrow_to(std::vector<Hash128> records) {
  std::vector<Hash128> keys = records;
  std::ranges::sort(keys);
  const std::scoped_lock lock(junction_.mutex_);
  keys_ = std::move(keys);
  records_ = std::move(records);
}

bool Junction::insert(Insertion insertion) {
  // Chunks that queued up for the sink would keep every change behind them waiting.
  await_commit(last_inserted_);
  const std::optional<std::uint64_t> count = hand_over(std::move(insertion));
  last_inserted_ = count.value_or(0);
  return count.has_value();
}

bool Junction::commit(Insertion insertion) {
  const std::optional<std::uint64_t> count = hand_over(std::move(insertion));
  if (!count) return false;
  await_commit(*count);
  return true;
}

void Junction::await_commit(std::uint64_t delivery_count) {
  while (!committer_.wait_until_committed(wait_slice, delivery_count)) check_stop(stop_);
}

std::optional<std::uint64_t> Junction::hand_over(Insertion insertion) {
  Waiting waiting{std::move(insertion)};
  std::unique_lock lock(mutex_);
  waiting_.push_back(&waiting);
  ++waiting_count_;
  if (served_.wait(lock, stop_, [&] { return waiting.served; })) return waiting.delivery_count;
  waiting_.remove(&waiting);
  --waiting_count_;
  throw Interrupted();
}

void Junction::note(const Change& change, Keying keying, std::span<const Record> records,
                    const Batch& batch) {
  const std::scoped_lock lock(mutex_);
  if (window_ == nullptr || window_->table_ != change.table->name) return;
  if (keying == Keying::exact) {
    for (const Record& record : records) {
      if (!record.key.is_null()) window_->note_locked(identity_of(record, batch));
    }
  } else if (keying == Keying::loose && std::ranges::any_of(records, &Record::is_event)) {
    if (!change.before.empty()) window_->note_locked(identity_of(*change.table, change.before));
    if (!change.after.empty()) window_->note_locked(identity_of(*change.table, change.after, change.before));
  }
}

void Junction::note_truncate(const TableName& table) {
  const std::scoped_lock lock(mutex_);
  if (window_ != nullptr && window_->table_ == table) window_->spoiled_ = true;
}

void Junction::note_new_shape(const TableName& table) {
  const std::scoped_lock lock(mutex_);
  if (window_ != nullptr && window_->table_ == table && window_->reads_rows_) window_->spoiled_ = true;
}

void Junction::serve(const LogReader& log, const std::function<void()>& make_way) {
  const std::scoped_lock lock(mutex_);
  waiting_.remove_if([&](Waiting* waiting) {
    Insertion& insertion = waiting->insertion;
    const Window* window = insertion.window;
    const bool is_spoiled = window != nullptr && window->spoiled_;
    if (!is_spoiled && insertion.after && !log.has_reached(*insertion.after)) return false;
    if (!is_spoiled && insertion.admit()) {
      if (window != nullptr && !window->written_.empty()) {
        std::vector<Record> kept;
        for (std::size_t i = 0; i < insertion.batch.records.size(); ++i) {
          if (!window->written_.contains(window->hash_of(insertion.batch, i)))
            kept.push_back(insertion.batch.records[i]);
        }
        insertion.batch.records = std::move(kept);
      }
      make_way();
      waiting->delivery_count = committer_.submit({.batch = std::move(insertion.batch),
                                                   .advance = std::move(insertion.advance),
                                                   .urgent = true,
                                                   .topics = std::move(insertion.topics)});
    }
    waiting->served = true;
    served_.notify_all();
    return true;
  });
  waiting_count_ = waiting_.size();
}

}  // namespace tailrace
