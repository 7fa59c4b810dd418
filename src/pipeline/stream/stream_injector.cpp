#include "pipeline/stream/stream_injector.h"

#include <algorithm>
#include "format/values/row_description.h"
#include "routing/table_records.h"

namespace tailrace {

Hash128 identity_of(const Record& record, const Batch& batch) {
  return record.key.is_null() ? Hash128() : identity_of_key(*batch.view(record.key), record.topic);
}

Hash128 identity_of(const TableSchema& table, Row row, Row old_row) {
  std::string key;
  for (const std::size_t index : table.key) append_identity(key, format::known_value(row, old_row, index));
  return hash128(key);
}

void StreamInjector::WrittenKeys::note(const Hash128& key) {
  // Past this many, the window gives up rather than grow without a bound.
  constexpr std::size_t unwatched_keys_max = 500'000;
  if (spoiled || (watched && !std::ranges::binary_search(*watched, key))) return;
  written.insert(key);
  spoiled = !watched && written.size() > unwatched_keys_max;
}

void StreamInjector::WrittenKeys::drop_written(Batch& batch) const {
  if (written.empty()) return;
  std::vector<Record> kept;
  for (std::size_t i = 0; i < batch.records.size(); ++i) {
    if (!written.contains(records.empty() ? identity_of(batch.records[i], batch) : records[i]))
      kept.push_back(batch.records[i]);
  }
  batch.records = std::move(kept);
}

StreamInjector::Window::Window(StreamInjector& injector, TableName table,
                               std::optional<std::vector<Hash128>> keys)
    : injector_(injector), table_(std::move(table)) {
  const Lock lock(injector_.mutex_);
  const bool is_first = injector_.windows_.emplace(table_, WrittenKeys{std::move(keys)}).second;
  require(is_first, "a table has one window at a time");
  ++injector_.window_count_;
}

StreamInjector::Window::~Window() {
  const Lock lock(injector_.mutex_);
  injector_.windows_.erase(table_);
  --injector_.window_count_;
}

void StreamInjector::Window::note(const Hash128& key) {
  const Lock lock(injector_.mutex_);
  injector_.windows_.at(table_).note(key);
}

void StreamInjector::Window::narrow_to(std::vector<Hash128> records) {
  std::vector<Hash128> sorted = records;
  std::ranges::sort(sorted);
  const Lock lock(injector_.mutex_);
  WrittenKeys& keys = injector_.windows_.at(table_);
  keys.watched = std::move(sorted);
  keys.records = std::move(records);
}

bool StreamInjector::inject(InjectedBatch injected, const std::stop_token& stop) {
  // Each batch waits for the last one's commit, since a queue of them would delay every change behind it.
  committer_.await_committed(stop, last_delivery_count_);
  const std::optional<std::uint64_t> count = hand_over(std::move(injected), stop);
  if (count) last_delivery_count_ = *count;
  return count.has_value();
}

bool StreamInjector::commit(InjectedBatch injected, const std::stop_token& stop) {
  const std::optional<std::uint64_t> count = hand_over(std::move(injected), stop);
  if (count) committer_.await_committed(stop, count);
  return count.has_value();
}

std::optional<std::uint64_t> StreamInjector::hand_over(InjectedBatch injected, const std::stop_token& stop) {
  Waiting waiting{std::move(injected)};
  const Lock lock(mutex_);
  waiting_.push_back(&waiting);
  ++waiting_count_;
  if (sleeper_ != nullptr) sleeper_->wake();
  if (served_.wait(mutex_, [&] { return waiting.served; }, stop)) return waiting.delivery_count;
  waiting_.remove(&waiting);
  --waiting_count_;
  throw Interrupted();
}

void StreamInjector::wake_for_batches(LogReader* log) {
  const Lock lock(mutex_);
  sleeper_ = log;
}

void StreamInjector::note(const Change& change, Keying keying, std::span<const Record> records,
                          const Batch& batch) {
  const Lock lock(mutex_);
  const auto window = windows_.find(change.table->name);
  if (window == windows_.end()) return;
  WrittenKeys& keys = window->second;
  if (keying == Keying::exact) {
    for (const Record& record : records) {
      if (!record.key.is_null()) keys.note(identity_of(record, batch));
    }
  } else if (keying == Keying::loose &&
             (change.operation == Operation::remove || std::ranges::any_of(records, &Record::is_event))) {
    // A delete counts even if it makes no event, since an outbox's ledger forgets the row with it.
    if (!change.before.empty()) keys.note(identity_of(*change.table, change.before));
    if (!change.after.empty()) keys.note(identity_of(*change.table, change.after, change.before));
  }
}

void StreamInjector::note_truncate(const TableName& table) {
  const Lock lock(mutex_);
  if (const auto window = windows_.find(table); window != windows_.end()) window->second.spoiled = true;
}

void StreamInjector::note_new_shape(const TableName& table) {
  const Lock lock(mutex_);
  const auto window = windows_.find(table);
  if (window != windows_.end() && window->second.reads_rows) window->second.spoiled = true;
}

void StreamInjector::serve(const LogReader& log, const std::function<void()>& make_way) {
  const Lock lock(mutex_);
  for (auto waiting = waiting_.begin(); waiting != waiting_.end();) {
    if (!try_serve(**waiting, log, make_way)) {
      ++waiting;
      continue;
    }
    (*waiting)->served = true;
    waiting = waiting_.erase(waiting);
    --waiting_count_;
    served_.notify_all();
  }
}

// Returns false if the batch has to wait on.
bool StreamInjector::try_serve(Waiting& waiting, const LogReader& log,
                               const std::function<void()>& make_way) {
  InjectedBatch& injected = waiting.injected;
  const WrittenKeys* keys = injected.window ? &windows_.at(injected.window->table_) : nullptr;
  if (keys != nullptr && keys->spoiled) return true;
  if (injected.after && !log.has_reached(*injected.after)) return false;
  if (!injected.admit(injected.update)) return true;
  if (keys != nullptr) keys->drop_written(injected.batch);
  make_way();
  waiting.delivery_count = committer_.submit({.batch = std::move(injected.batch),
                                              .update = std::move(injected.update),
                                              .urgent = true,
                                              .topics = std::move(injected.topics)});
  return true;
}

}  // namespace tailrace
