#pragma once

#include <cstdint>
#include <map>
#include <unordered_map>
#include <vector>

#include "base/thread.h"
#include "state/published_tables.h"

namespace tailrace {

// What the state has to learn of one outbox. It must be committed with the records that it accounts for.
struct OutboxNews {
  std::vector<std::uint64_t> added;
  std::vector<std::uint64_t> removed;
  bool is_incomplete = false;  // Some rows that were sent have no hash, so the read could not begin again.

  bool empty() const { return added.empty() && removed.empty() && !is_incomplete; }
  void append(const OutboxNews& later);
};

void store_outbox_news(const TableName& table, const OutboxNews& news, State& state);

// Keeps the first read of an outbox from repeating events. The stream runs ahead of that read if the outbox
// is new, or if the read was interrupted. And a read that can store no cursor begins again after a restart.
// So until the read is over, the ledger counts the rows that have been sent, by the hashes that OutboxTracker
// gives them, and the read passes over as many. Any thread may call.
class OutboxLedger {
 public:
  using Counts = std::unordered_map<std::uint64_t, std::uint32_t>;

  // `tables` must outlive this. `rows_max` bounds the hashes of each outbox.
  explicit OutboxLedger(const PublishedTables& tables, std::size_t rows_max = 2'000'000)
      : tables_(tables), rows_max_(rows_max) {}

  // The state must list all captured tables.
  void load(const State& state);
  // Forgets the outboxes whose first read is over in the state.
  void store(State& state);

  bool awaits_first_read(const TableName& table) const;
  // Whether it can no longer tell which rows have been sent. The first read must then be given up.
  bool has_lost_track(const TableName& table) const;

  // For the stream. remove() returns whether there was such a row.
  void add(const TableName& table, std::uint64_t row, OutboxNews& news);
  bool remove(const TableName& table, std::uint64_t row, OutboxNews& news);

  // The read begins at the first row. `counts_rows` says that it tells count_read() of all that it sends.
  void begin_read(const TableName& table, bool counts_rows);
  // How many such rows have been sent that the read has not met yet.
  std::uint32_t unmet(const TableName& table, std::uint64_t row) const;
  // The read has met these rows. Those that were not sent before are sent now.
  OutboxNews count_read(const TableName& table, const Counts& rows);

 private:
  struct Count {
    std::uint32_t sent = 0;
    std::uint32_t met = 0;  // Of those, by the read since it last began.
  };

  struct Outbox {
    std::unordered_map<std::uint64_t, Count> rows;
    std::size_t sent = 0;        // The sum over `rows`.
    bool is_incomplete = false;  // It has forgotten the rows that the read has met.
    bool has_lost_track = false;
  };

  void make_room(Outbox& outbox) const;

  const PublishedTables& tables_;
  const std::size_t rows_max_;
  mutable Mutex mutex_;
  std::map<TableName, Outbox> outboxes_ GUARDED_BY(mutex_);
};

}  // namespace tailrace
