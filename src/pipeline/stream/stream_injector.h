#pragma once

#include <atomic>
#include <condition_variable>
#include <list>
#include <mutex>
#include <optional>
#include <stop_token>
#include <unordered_set>
#include <vector>

#include "base/hash.h"
#include "connector/source.h"
#include "pipeline/commit/committer.h"
#include "routing/topic_map.h"

namespace tailrace {

// What a window knows a row by. That is its record's key, or where that does not tell rows apart, its own.
Hash128 identity_of(const Record& record, const Batch& batch);
Hash128 identity_of(const TableSchema& table, Row row, Row old_row = {});

// Where other threads put records and steps of the state into the stream, between two source transactions.
class StreamInjector {
 public:
  // While it exists, the injector notes which keys of one table the stream writes. One at a time.
  class Window {
   public:
    // With `keys`, which are sorted, it notes only those.
    Window(StreamInjector& injector, TableName table,
           std::optional<std::vector<Hash128>> keys = std::nullopt);
    Window(const Window&) = delete;
    Window& operator=(const Window&) = delete;
    ~Window();

    // For a key that was written before the window opened.
    void note(std::string_view key);

    // From now on only these matter, and they stand for the records of the insertion, one for each.
    void narrow_to(std::vector<Hash128> records);

   private:
    friend class StreamInjector;

    void note_locked(const Hash128& hash);
    Hash128 hash_of(const Batch& batch, std::size_t record) const;

    StreamInjector& injector_;
    TableName table_;
    std::optional<std::vector<Hash128>> keys_;
    std::vector<Hash128> records_;
    std::unordered_set<Hash128, Hash128::Hasher> written_;
    const bool reads_rows_ = !keys_;
    bool spoiled_ = false;  // It cannot tell which keys were written, or its rows may have an outdated shape.
  };

  struct InjectedBatch {
    Batch batch;
    std::function<void(State&)> advance = [](State&) {};
    std::optional<Position> after;     // It waits until the stream is there.
    const Window* window = nullptr;    // Records of the keys that were written in it are dropped.
    std::vector<const Topic*> topics;  // As in a Delivery.
    // Called by the stream's thread just before it goes in. False keeps it out, as a spoiled window does.
    std::function<bool()> admit = [] { return true; };
  };

  StreamInjector(Committer& committer, std::stop_token stop)
      : committer_(committer), stop_(std::move(stop)) {}

  // These two are for other threads, and throw Interrupted. They return false, having inserted nothing, if
  // the window was spoiled. The second also waits for the commit.
  bool insert(InjectedBatch insertion);
  bool commit(InjectedBatch insertion);

  // While set, the stream looks for insertions every few milliseconds.
  void set_busy(bool busy) { busy_ = busy; }

  // The rest is for the stream's thread.
  bool is_busy() const { return busy_; }
  bool is_watching() const { return watching_; }
  bool has_insertions() const { return waiting_count_ > 0; }
  void note(const Change& change, Keying keying, std::span<const Record> records, const Batch& batch);
  void note_truncate(const TableName& table);
  // Rows that were read before must not follow those of the new shape.
  void note_new_shape(const TableName& table);

  // Between two transactions. `make_way` submits what the stream holds, before an insertion follows it.
  void serve(const LogReader& log, const std::function<void()>& make_way);

 private:
  struct Waiting {
    InjectedBatch insertion;
    bool served = false;
    std::optional<std::uint64_t> delivery_count;  // Nothing if it was refused.
  };

  std::optional<std::uint64_t> hand_over(InjectedBatch insertion);
  void await_commit(std::uint64_t delivery_count);

  Committer& committer_;
  std::stop_token stop_;
  std::atomic<bool> busy_{false};
  std::atomic<bool> watching_{false};
  std::atomic<std::size_t> waiting_count_{0};
  std::atomic<std::uint64_t> last_inserted_{0};

  std::mutex mutex_;
  std::condition_variable_any served_;
  Window* window_ = nullptr;
  std::list<Waiting*> waiting_;
};

}  // namespace tailrace
