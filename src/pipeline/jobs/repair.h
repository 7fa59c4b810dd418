#pragma once

#include "pipeline/jobs/chunk_merger.h"
#include "verify/comparison.h"

namespace tailrace {

// Compares a topic with its table, and sends what makes them equal and no more. It stores no progress: after
// an interruption, what was mended is no longer found.
class Repair {
 public:
  Repair(TableReader& reader, TopicStore& topics, Router& router, StreamInjector& injector,
         ChunkMerger& merger, std::stop_token stop);

  // With `gone`, the table does not exist and every key is removed. The stream must have committed all that
  // the log held when the cause of the repair was seen: a record that follows excuses its key. Throws
  // TableMoved if it has to be begun again.
  void run(const TablePtr& table, bool gone, const Job& job, TruncateMode truncate);

 private:
  bool holds_hidden_values(const TablePtr& table);
  void remove_records(const TablePtr& table, RecordList& extra);
  void remove_round(const TablePtr& table, const std::vector<RecordPlace>& places);
  void send_rows(const TableName& table, Sorter& cursors);

  TableReader& reader_;
  TopicStore& topics_;
  Router& router_;
  StreamInjector& injector_;
  ChunkMerger& merger_;
  std::stop_token stop_;
  Offsets compared_ends_;
  bool removes_only_exposed_ = false;  // Other extra keys are those that a TRUNCATE was not to delete.
};

}  // namespace tailrace
