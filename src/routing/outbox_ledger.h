#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "base/thread.h"
#include "state/published_tables.h"

namespace tailrace {

struct OutboxRow {
  std::uint64_t hash = 0;
  std::uint64_t hidden_key = 0;  // A hash of it, or 0. It tells equal rows apart, and is never stored.
};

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

  // A basis stands for what hashes are made of. It is noted before any hash that has it is added.
  void note_basis(const TableName& table, std::uint64_t basis, OutboxNews& news);
  // It loses track if rows were sent under any other than these.
  void require_bases(const TableName& table, const std::vector<std::uint64_t>& known);
  // That of the rows which an earlier release has sent. Only a key in the clear accounts for those.
  static constexpr std::uint64_t earlier_basis = 0;

  // For the stream. remove() returns whether there was such a row.
  void add(const TableName& table, const OutboxRow& row, OutboxNews& news);
  bool remove(const TableName& table, std::uint64_t row, OutboxNews& news);
  // The same for a row that the stream has added, with this hidden key, since the state was loaded.
  bool remove_by_key(const TableName& table, std::uint64_t hidden_key, OutboxNews& news);
  // Some row other than those has gone or changed, and its hash is not known.
  void doubt(const TableName& table, OutboxNews& news);
  void lose_track(const TableName& table, OutboxNews& news);

  // The read begins at the first row. `counts_rows` says that it tells count_read() of all that it sends.
  void begin_read(const TableName& table, bool counts_rows);
  // The read is about to fetch rows, and is_fetching() until it calls count_read().
  void begin_fetch(const TableName& table);
  bool is_fetching(const TableName& table) const;
  // How many such rows have been sent that the read has not met yet.
  std::uint32_t unmet(const TableName& table, std::uint64_t row) const;
  // Whether the stream has sent the row with this hidden key, or has deleted it during the fetch.
  bool is_streamed(const TableName& table, std::uint64_t hidden_key) const;
  // The read has met these rows. Those that were not sent before are sent now.
  OutboxNews count_read(const TableName& table, const std::vector<OutboxRow>& rows);

 private:
  struct Count {
    std::uint32_t sent = 0;
    std::uint32_t met = 0;  // Of those, by the read since it last began.
  };

  struct Outbox {
    std::unordered_map<std::uint64_t, Count> rows;
    std::unordered_map<std::uint64_t, std::uint64_t> by_key;  // The hashes of further rows, by hidden key.
    std::unordered_set<std::uint64_t> gone;                   // Hidden keys, during a fetch.
    std::set<std::uint64_t> marks;                            // One for each basis.
    std::size_t sent = 0;                                     // The sum over `rows` and `by_key`.
    bool is_fetching = false;
    bool is_incomplete = false;  // It has forgotten the rows that the read has met.
    bool has_lost_track = false;
  };

  bool has_earlier_rows(const TableName& table, const Outbox& outbox) const;
  static void forget_met(Outbox& outbox);
  void make_room(Outbox& outbox) const;

  const PublishedTables& tables_;
  const std::size_t rows_max_;
  mutable Mutex mutex_;
  std::map<TableName, Outbox> outboxes_ GUARDED_BY(mutex_);
};

}  // namespace tailrace
