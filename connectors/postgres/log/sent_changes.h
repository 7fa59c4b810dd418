#pragma once

#include <optional>

#include "config/settings.h"
#include "postgres/position/lsn.h"

namespace tailrace::postgres {

// Recognises the changes that source.already_sent says Debezium has delivered. They are the start of one
// transaction, in which LSNs never fall. Several rows can share an LSN, so those at the last one are counted.
class SentChanges {
 public:
  explicit SentChanges(std::optional<SentPart> sent)
      : sent_(std::move(sent)), last_(sent_ ? Lsn::of(sent_->at) : Lsn{}) {}

  // Each is called once for every change of its kind, in the order of the log.
  bool has_row(std::uint32_t xid, Lsn lsn) {
    if (!sent_ || xid != sent_->transaction) return false;
    return lsn < last_ || (lsn == last_ && !sent_->message && ++rows_at_last_ <= sent_->rows);
  }
  // A message's LSN is the end of its record, so a row with the same LSN comes after it.
  bool has_message(std::uint32_t xid, Lsn lsn) const {
    return sent_ && xid == sent_->transaction && lsn <= last_;
  }

 private:
  std::optional<SentPart> sent_;
  Lsn last_;
  std::uint32_t rows_at_last_ = 0;
};

}  // namespace tailrace::postgres
