#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <unordered_set>

#include "base/thread.h"
#include "config/table_rules.h"
#include "format/encoder.h"
#include "state/published_tables.h"

namespace tailrace {

// Keeps the first read of an outbox from repeating events that the stream has sent. The stream runs ahead of
// that read if the outbox is new, or if the read was interrupted. So until the read is over, the ledger holds
// a hash for each row that the stream has inserted and not deleted, and the read passes over those rows.
//
// What is stored may be ahead of the stored position. That is safe: a row that the log has shown is sent by
// the stream after any restart, and no read finds a row that the log has deleted. Any thread may call.
class OutboxLedger {
 public:
  // `tables` must outlive this.
  explicit OutboxLedger(const PublishedTables& tables) : tables_(tables) {}

  // The state must list all captured tables.
  void load(const State& state);
  // Brings the state up to date, and forgets the outboxes whose first read is over in it.
  void store(State& state);

  // Puts the ledger in front of an outbox's encoder, unless the rule hides a column that would be hashed.
  std::unique_ptr<TableEncoder> guard(std::unique_ptr<TableEncoder> encoder, const TableSchema& table,
                                      const TableRule& rule);

 private:
  class Encoder;

  struct Sent {
    std::unordered_set<std::uint64_t> rows;
    bool has_news = false;
    bool has_warned = false;
  };

  void note(const TableName& table, std::uint64_t row);
  void forget(const TableName& table, std::uint64_t row);
  bool has(const TableName& table, std::uint64_t row);

  const PublishedTables& tables_;
  Mutex mutex_;
  std::map<TableName, Sent> sent_ GUARDED_BY(mutex_);
};

}  // namespace tailrace
