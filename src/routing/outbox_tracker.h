#pragma once

#include <memory>
#include <optional>

#include "routing/outbox_ledger.h"
#include "transform/transformer.h"

namespace tailrace {

// Tells the ledger of the rows of one shape of an outbox. A row is known by its key. If it has none, or a
// rule hides that, it is known by what its event shows, so that no hash depends on a hidden value in a way
// that the event does not. Several rows can then have one hash. For one thread: the stream's, or a read's.
class OutboxTracker {
 public:
  // Null unless the table is an outbox whose first read is not over.
  static std::unique_ptr<OutboxTracker> of(const TablePtr& table, OutboxLedger& ledger,
                                           const Transformer& transformer);

  OutboxTracker(TablePtr table, OutboxLedger& ledger, std::unique_ptr<Transform> shaping,
                const TableRule& rule);

  // The stream has encoded this change. Returns false once the first read is over.
  bool note_streamed(const Change& change, OutboxNews& news);

  // Returns false if the read would repeat events, and must be given up.
  bool may_read(const KeyCursor& after);
  // Whether the read is to pass over this row.
  bool was_sent(const Change& row);
  // The rows since the last call are on their way to the sink.
  OutboxNews confirm_read();

 private:
  std::uint64_t key_hash(Row row) const;
  // Nothing if the log has left out a value.
  std::optional<std::uint64_t> event_hash(Row row, Row old_row = {});
  void add(Row row, std::uint64_t hash, OutboxNews& news);
  std::optional<std::uint64_t> hash_before(const Change& change);

  TablePtr table_;
  OutboxLedger& ledger_;
  std::unique_ptr<Transform> shaping_;
  const bool is_known_by_key_;
  std::vector<std::size_t> event_columns_;  // In the shape that the rule shows.
  OutboxLedger::Counts unconfirmed_;
  // The hashes of the latest rows by those of their hidden keys, since a delete may carry only the key.
  std::unordered_map<std::uint64_t, std::uint64_t> latest_;
};

}  // namespace tailrace
