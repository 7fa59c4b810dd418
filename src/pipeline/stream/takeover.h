#pragma once

#include "pipeline/commit/attempt_context.h"

namespace tailrace {

// Completes the last change that Debezium delivered before this pipeline took over. Debezium gives a delete,
// its tombstone and the create of a changed key one offset, and may stop between them. For the stream's
// thread.
class Takeover {
 public:
  explicit Takeover(AttemptContext& context) : context_(context) {}

  // `records` are those that a change which Debezium has delivered would get.
  void note_delivered(TablePtr table, Batch records) {
    table_ = std::move(table);
    last_ = std::move(records);
  }

  // Appends those records of the last such change that its topic lacks.
  void finish(Batch& batch) {
    if (!last_.records.empty()) [[unlikely]]
      complete_last_change(batch);
  }

 private:
  void complete_last_change(Batch& batch);

  AttemptContext& context_;
  TablePtr table_;
  Batch last_;
};

}  // namespace tailrace
