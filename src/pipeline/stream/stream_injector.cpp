#include "pipeline/stream/stream_injector.h"
#include "format/values/row_description.h"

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

StreamInjector::Window::Window(StreamInjector& injector, TableName table,
                               std::optional<std::vector<Hash128>> keys)
    : injector_(injector), table_(std::move(table)), keys_(std::move(keys)) {
  const std::scoped_lock lock(injector_.mutex_);
  require(injector_.window_ == nullptr, "one window is open at a time");
  injector_.window_ = this;
  injector_.watching_ = true;
}

StreamInjector::Window::~Window() {
  const std::scoped_lock lock(injector_.mutex_);
  injector_.window_ = nullptr;
  injector_.watching_ = false;
}

void StreamInjector::Window::note(std::string_view key) {
  const std::scoped_lock lock(injector_.mutex_);
  note_locked(hash128(key));
}

void StreamInjector::Window::note_locked(const Hash128& hash) {
  constexpr std::size_t unnarrowed_keys_max = 500'000;
  if (spoiled_ || (keys_ && !std::ranges::binary_search(*keys_, hash))) return;
  written_.insert(hash);
  spoiled_ = !keys_ && written_.size() > unnarrowed_keys_max;
}

Hash128 StreamInjector::Window::hash_of(const Batch& batch, std::size_t record) const {
  return records_.empty() ? identity_of(batch.records[record], batch) : records_[record];
}

void StreamInjector::Window::narrow_to(std::vector<Hash128> records) {
  std::vector<Hash128> keys = records;
  std::ranges::sort(keys);
  const std::scoped_lock lock(injector_.mutex_);
  keys_ = std::move(keys);
  records_ = std::move(records);
}

bool StreamInjector::insert(InjectedBatch insertion) {
  // Chunks that queued up for the sink would keep every change behind them waiting.
  await_commit(last_inserted_);
  const std::optional<std::uint64_t> count = hand_over(std::move(insertion));
  last_inserted_ = count.value_or(0);
  return count.has_value();
}

bool StreamInjector::commit(InjectedBatch insertion) {
  const std::optional<std::uint64_t> count = hand_over(std::move(insertion));
  if (!count) return false;
  await_commit(*count);
  return true;
}

void StreamInjector::await_commit(std::uint64_t delivery_count) {
  while (!committer_.wait_until_committed(wait_slice, delivery_count)) check_stop(stop_);
}

std::optional<std::uint64_t> StreamInjector::hand_over(InjectedBatch insertion) {
  Waiting waiting{std::move(insertion)};
  std::unique_lock lock(mutex_);
  waiting_.push_back(&waiting);
  ++waiting_count_;
  if (served_.wait(lock, stop_, [&] { return waiting.served; })) return waiting.delivery_count;
  waiting_.remove(&waiting);
  --waiting_count_;
  throw Interrupted();
}

void StreamInjector::note(const Change& change, Keying keying, std::span<const Record> records,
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

void StreamInjector::note_truncate(const TableName& table) {
  const std::scoped_lock lock(mutex_);
  if (window_ != nullptr && window_->table_ == table) window_->spoiled_ = true;
}

void StreamInjector::note_new_shape(const TableName& table) {
  const std::scoped_lock lock(mutex_);
  if (window_ != nullptr && window_->table_ == table && window_->reads_rows_) window_->spoiled_ = true;
}

void StreamInjector::serve(const LogReader& log, const std::function<void()>& make_way) {
  const std::scoped_lock lock(mutex_);
  waiting_.remove_if([&](Waiting* waiting) {
    InjectedBatch& insertion = waiting->insertion;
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
