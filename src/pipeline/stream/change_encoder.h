#pragma once

#include <unordered_map>
#include "pipeline/stream/shape_tracker.h"
#include "pipeline/stream/transaction_tally.h"
#include "routing/outbox_tracker.h"

namespace tailrace {

// Turns the log's changes into records. It keeps an encoder for the latest shape of each table, and tells the
// jobs' windows which keys it writes. For the stream's thread.
class ChangeEncoder {
 public:
  ChangeEncoder(AttemptContext& context, const LogReader& log, ShapeTracker& shapes,
                StreamInjector& injector);

  void encode(const Change& change, Batch& batch);
  // Returns the records of a change that the sink has already. They still count in their transaction.
  Batch encode_again(const Change& change);
  bool counts_events() const { return tally_.has_value(); }

  // `open_records` are those of the transaction that are still in `batch`.
  void end_transaction(std::span<Record> open_records, Batch& batch);

 private:
  struct Entry {
    TablePtr table;  // Keeps the address, which is the entry's key, from being reused.
    std::unique_ptr<TableEncoder> encoder;
    Keying keying;
    bool lacks_key = false;
    std::unique_ptr<OutboxTracker> outbox;
  };

  // `is_new` unless this pipeline has committed the change before.
  Keying append(const Change& change, Batch& batch, bool is_new);
  Entry& entry_for(const TablePtr& table);

  Router& router_;
  const LogReader& log_;
  ShapeTracker& shapes_;
  StreamInjector& injector_;
  std::optional<TransactionTally> tally_;  // If there is a transaction topic.
  std::uint64_t hiding_revision_ = 0;
  std::unordered_map<const TableSchema*, Entry> entries_;
  std::map<TableName, const TableSchema*> latest_;
};

}  // namespace tailrace
