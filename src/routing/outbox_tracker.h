#pragma once

#include <memory>
#include <optional>

#include "routing/outbox_ledger.h"
#include "transform/transformer.h"

namespace tailrace {

// Tells the ledger of the rows of one shape of an outbox. A row is known by its key, as the rule shows it. If
// it has none, or the rule does not keep keys distinct, it is known by what its event shows, so that no
// stored hash depends on a hidden value in a way that the rule forbids. Several rows can then have one hash.
// For one thread: the stream's, or a read's.
class OutboxTracker {
 public:
  // Null unless the table is an outbox whose first read is not over.
  static std::unique_ptr<OutboxTracker> of(const TablePtr& table, OutboxLedger& ledger,
                                           const Transformer& transformer);

  OutboxTracker(TablePtr table, OutboxLedger& ledger, std::unique_ptr<Transform> shaping,
                const TableRule& rule);

  // The stream has encoded this change. Returns false once the first read is over.
  bool note_streamed(const Change& change, OutboxNews& news);

  // Returns false if the read could repeat or miss events, and must be given up.
  bool may_read(const KeyCursor& after);
  // Whether the read is to pass over this row.
  bool was_sent(const Change& row);
  // The rows since the last call are on their way to the sink.
  OutboxNews confirm_read();

 private:
  // What a hash is made of.
  struct Basis {
    std::vector<std::size_t> columns;  // In the shape that the rule shows.
    std::uint64_t id = 0;              // It changes with the table, and their names, types and masks.
  };

  Basis basis_of(const std::vector<std::string>& names, const TableRule& rule);
  // Nothing if the log has left out a value.
  std::optional<std::uint64_t> hash_of(const Basis& basis, Row row, Row old_row = {});
  // 0 if the ledger has no need of it.
  std::uint64_t hidden_key_of(Row row, Row old_row = {}) const;
  void add(const Change& change, OutboxNews& news);
  void note_delete(const Change& change, OutboxNews& news);
  void note_update(const Change& change, OutboxNews& news);

  TablePtr table_;
  OutboxLedger& ledger_;
  std::unique_ptr<Transform> shaping_;
  const bool has_cursor_;  // Its key is in the clear, so the read's own rows need no hashes.
  const bool is_known_by_key_;
  Basis own_;
  Basis keyless_;  // That of rows which were sent before the table got its key.
  std::vector<OutboxRow> unconfirmed_;
  OutboxLedger::Counts unconfirmed_counts_;
};

}  // namespace tailrace
