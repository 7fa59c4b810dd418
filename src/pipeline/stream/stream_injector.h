#pragma once

#include <atomic>
#include <list>
#include <unordered_set>
#include "base/hash.h"
#include "pipeline/commit/attempt_context.h"

namespace tailrace {

// What a window knows a row by: its record's key, or its own key where records' keys do not tell rows apart.
Hash128 identity_of(const Record& record, const Batch& batch);
Hash128 identity_of(const TableSchema& table, Row row, Row old_row = {});

// Lets other threads put records and updates of the state into the stream, between two source transactions.
class StreamInjector {
 public:
  // While a window is open, the injector notes which keys of its table the stream writes. A job's records for
  // those keys are out of date, and are dropped. A table has at most one window at a time.
  class Window {
   public:
    // For rows that are about to be read. Call narrow_to() once they are.
    Window(StreamInjector& injector, TableName table) : Window(injector, std::move(table), std::nullopt) {}
    // For the removal of these keys, which are sorted.
    Window(StreamInjector& injector, TableName table, std::optional<std::vector<Hash128>> keys);
    Window(const Window&) = delete;
    Window& operator=(const Window&) = delete;
    ~Window();

    // Counts a key as written, though that happened before the window opened.
    void note(const Hash128& key);
    // Gives the identity of each record of the batch that will be injected. Other keys no longer matter.
    void narrow_to(std::vector<Hash128> records);

   private:
    friend class StreamInjector;

    StreamInjector& injector_;
    TableName table_;
  };

  struct InjectedBatch {
    Batch batch;
    StateUpdate update;
    std::optional<Position> after;  // It waits until the stream has reached this.
    const Window* window = nullptr;
    std::vector<const Topic*> topics;  // As in a Delivery.
    // The stream's thread calls this just before the batch goes in. It may amend the update, and false
    // refuses it.
    std::function<bool(StateUpdate&)> admit = [](StateUpdate&) { return true; };
  };

  explicit StreamInjector(Committer& committer) : committer_(committer) {}

  // These two are for other threads. They return false, having injected nothing, if the batch was refused or
  // its window was spoiled. The second also waits for the commit. If they throw Interrupted, it may have gone
  // in.
  bool inject(InjectedBatch injected, const std::stop_token& stop);
  bool commit(InjectedBatch injected, const std::stop_token& stop);

  // While this is set, an idle stream looks for batches every few milliseconds.
  void set_busy(bool busy) { busy_ = busy; }

  // The rest is for the stream's thread.

  // `log` is woken for each batch that comes, until this is called with null.
  void wake_for_batches(LogReader* log);

  bool is_busy() const { return busy_; }
  bool has_windows() const { return window_count_ > 0; }
  bool has_waiting() const { return waiting_count_ > 0; }

  void note(const Change& change, Keying keying, std::span<const Record> records, const Batch& batch);
  // These spoil a window: rows that were read before a TRUNCATE or a new shape must not follow it.
  void note_truncate(const TableName& table);
  void note_new_shape(const TableName& table);

  // Submits the batches that are due. Call it between two transactions. `make_way` is called before each, and
  // submits the records that the stream holds.
  void serve(const LogReader& log, const std::function<void()>& make_way);

 private:
  struct WrittenKeys {
    std::optional<std::vector<Hash128>> watched;  // Sorted. All keys, if there is no list.
    bool reads_rows = !watched;
    std::vector<Hash128> records;
    std::unordered_set<Hash128, Hash128::Hasher> written;
    bool spoiled = false;

    void note(const Hash128& key);
    void drop_written(Batch& batch) const;
  };

  struct Waiting {
    InjectedBatch injected;
    bool served = false;
    std::optional<std::uint64_t> delivery_count;  // Nothing if it was refused.
  };

  std::optional<std::uint64_t> hand_over(InjectedBatch injected, const std::stop_token& stop);
  bool try_serve(Waiting& waiting, const LogReader& log, const std::function<void()>& make_way)
      REQUIRES(mutex_);

  Committer& committer_;
  std::atomic<bool> busy_{false};
  std::atomic<std::size_t> window_count_{0};
  std::atomic<std::size_t> waiting_count_{0};
  std::atomic<std::uint64_t> last_delivery_count_{0};

  Mutex mutex_;
  ConditionVariable served_;
  std::map<TableName, WrittenKeys> windows_ GUARDED_BY(mutex_);
  std::list<Waiting*> waiting_ GUARDED_BY(mutex_);
  LogReader* sleeper_ GUARDED_BY(mutex_) = nullptr;
};

}  // namespace tailrace
