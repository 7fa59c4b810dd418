#pragma once

#include <map>
#include <string>

#include "format/notices.h"

namespace tailrace {

// Gives events their places in their transaction, and writes the transaction topic. A transaction with no
// record gets none there either. For one thread.
class TransactionTally {
 public:
  TransactionTally(const format::Context& context, const Destination& to) : writer_(context, to) {}

  // `label` is LogReader::transaction_label().
  void encode(const Change& change, std::string label, TableEncoder& encoder, Batch& batch);
  void end(const std::string& label, Batch& batch);

 private:
  format::TransactionWriter writer_;
  bool begun_ = false;
  std::int64_t time_us_ = 0;
  TransactionPlace place_;
  std::map<std::string, std::int64_t> table_events_;
};

}  // namespace tailrace
