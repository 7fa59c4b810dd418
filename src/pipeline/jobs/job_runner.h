#pragma once

#include <map>
#include <memory>
#include <optional>

#include "pipeline/jobs/chunk_merger.h"
#include "pipeline/jobs/context.h"

namespace tailrace {

// Does the jobs in the committed state, taking the tables in turn. For one thread.
class JobRunner {
 public:
  explicit JobRunner(JobContext& context) : context_(context) {}

  // Until it is stopped, or throws.
  void run();

 private:
  void attempt(const TableName& name, const TableState& table);
  void work(const TableName& name, const TableState& table, const Job& job);
  void repair(const TableName& name, const TableState& table, const Job& job);
  bool may_wait_for_catalog(const Job& job);
  void restart_as_backfill(const TablePtr& table, const Job& job);
  void disconnect();

  JobContext& context_;
  // Only while there are jobs.
  std::unique_ptr<TableReader> reader_;
  std::unique_ptr<TopicStore> topics_;
  std::optional<ChunkMerger> merger_;
  std::optional<TableName> merging_;
  std::uint64_t captures_waited_out_ = 0;
  std::map<std::string, Clock::time_point> waiting_since_;  // By job.
  std::map<TableName, Clock::time_point> resting_until_;
};

}  // namespace tailrace
