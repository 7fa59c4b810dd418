#pragma once

#include <cstdint>

#include "base/interface.h"
#include "format/layouts/destination.h"
#include "format/values/bad_record.h"
#include "model/batch.h"
#include "model/change.h"

namespace tailrace {

// A change that could not be sent whole, and why.
struct DeadLetter {
  // What was still sent to `topic` for this change.
  enum class Delivered : std::uint8_t { nothing, without_old_row, removal };

  const Change& change;
  const Topic& topic;
  const BadRecord& fault;
  Delivered delivered = Delivered::nothing;
};

// Turns the changes of one table, in one shape, into records. One thread at a time may call.
class TableEncoder : public Interface {
 public:
  // Appends the change's records: usually one, with a tombstone two, for a changed key three.
  // If it throws BadRecord, the batch is as it was.
  virtual void encode(const Change& change, Batch& batch) = 0;
  // Deletes a key without the log's help, as a TRUNCATE or a repair must. `last` is the key's last record.
  // Appends a delete of the row in it and a tombstone, both for its partition. `cause` gives their time and
  // source.
  virtual void encode_removal(const Change& cause, const PastRecord& last, Batch& batch) = 0;
};

}  // namespace tailrace
