#pragma once

#include <cstdint>

#include "base/interface.h"
#include "model/batch.h"
#include "model/change.h"
#include "format/layouts/destination.h"
#include "format/values/bad_record.h"

namespace tailrace {

struct DeadLetter {
  // What `topic` got of the change all the same.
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
  // Appends a delete of the row that `last` left its key with, and a tombstone, both for its partition.
  // `cause` gives the event its time and origin.
  virtual void encode_removal(const Change& cause, const PastRecord& last, Batch& batch) = 0;
};

}  // namespace tailrace
