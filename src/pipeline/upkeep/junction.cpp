#include "pipeline/upkeep/junction.h"

#include <algorithm>

namespace tailrace {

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
  note_locked(key);
}

void Junction::Window::note_locked(std::string_view key) {
  constexpr std::size_t unnarrowed_keys_max = 500'000;
  const Hash128 hash = hash128(key);
  if (spoiled_ || (keys_ && !std::ranges::binary_search(*keys_, hash))) return;
  written_.insert(hash);
  spoiled_ = !keys_ && written_.size() > unnarrowed_keys_max;
}

void Junction::Window::narrow_to(const Batch& batch) {
  std::vector<Hash128> keys;
  keys.reserve(batch.records.size());
  for (const Record& record : batch.records) {
    if (const auto key = batch.view(record.key)) keys.push_back(hash128(*key));
  }
  std::ranges::sort(keys);
  const std::scoped_lock lock(junction_.mutex_);
  keys_ = std::move(keys);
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

void Junction::note(const TableName& table, const Batch& batch, std::size_t first_record) {
  const std::scoped_lock lock(mutex_);
  if (window_ == nullptr || window_->table_ != table) return;
  for (const Record& record : std::span(batch.records).subspan(first_record)) {
    if (const auto key = batch.view(record.key)) window_->note_locked(*key);
  }
}

void Junction::note_truncate(const TableName& table) {
  const std::scoped_lock lock(mutex_);
  if (window_ != nullptr && window_->table_ == table) window_->spoiled_ = true;
}

void Junction::serve(const LogReader& log, const std::function<void()>& make_way) {
  const std::scoped_lock lock(mutex_);
  waiting_.remove_if([&](Waiting* waiting) {
    Insertion& insertion = waiting->insertion;
    const Window* window = insertion.window;
    if (window == nullptr || !window->spoiled_) {
      if (insertion.after && !log.has_reached(*insertion.after)) return false;
      if (window != nullptr && !window->written_.empty()) {
        std::erase_if(insertion.batch.records, [&](const Record& record) {
          const auto key = insertion.batch.view(record.key);
          return key && window->written_.contains(hash128(*key));
        });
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
