#pragma once

#include "pipeline/jobs/chunk_merger.h"

namespace tailrace {

// Does turns of jobs over one connection to the database and one to the sink, and decides what a job's error
// means. One thread at a time may call.
class JobWorker {
 public:
  explicit JobWorker(JobContext& context) : context_(context) {}

  // Works on the first of the table's jobs, and returns once all that it did is committed. `stop` ends the
  // turn. `may_wait` says that the job is recent enough to wait for the catalog to catch up. Throws only what
  // must end the attempt.
  TurnResult take_turn(const TableName& name, const TableState& table, bool may_wait,
                       const std::stop_token& stop);

  bool is_connected() const { return reader_ != nullptr; }
  void disconnect();
  // How long the last turn read and sent, without its wait for the stream.
  Clock::duration time_worked() const { return time_worked_; }

 private:
  TurnResult work(const TableName& name, const TableState& table, bool may_wait, const std::stop_token& stop);
  std::optional<TableState> anchor(const TableName& name, const Job& job, const std::stop_token& stop);
  void connect();
  bool ends_attempt(const Error& error) const;
  void give_up(const TableName& name, const Job& job, const Error& error);
  void postpone(const TableName& name, const Job& job, const Error& error);
  void commit(TableEvents events);

  JobContext& context_;
  std::unique_ptr<TableReader> reader_;
  std::unique_ptr<TopicStore> topics_;
  std::uint64_t connected_at_captures_ = 0;
  std::optional<ChunkMerger> merger_;
  std::optional<Clock::time_point> anchored_at_;
  Clock::duration time_worked_{};
};

}  // namespace tailrace
