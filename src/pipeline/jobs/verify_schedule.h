#pragma once

#include "pipeline/jobs/job_context.h"

namespace tailrace {

// Does what verify.every asks: it compares each table with its topic once its stored result is that old, one
// table at a time.
//
// It has a thread and connections of its own, and is in no table's list of jobs, so nothing waits for it. It
// works a tenth of the time, and gives a table up as soon as that has other work.
class VerifySchedule {
 public:
  explicit VerifySchedule(JobContext& context);

  // Returns or throws only when the attempt ends. For one thread.
  void run();

 private:
  std::optional<TableName> next_due(const TableStates& tables) const;
  void verify(const TableName& name, const TableState& table);
  std::string why_skipped(const TableName& name, const TableState& table) const;
  // Nothing if the table was altered, or got other work, meanwhile.
  std::optional<Verification> compare(const TableName& name, bool awaits_catalog);
  void await_catalog();
  bool is_at_rest(const TableName& name) const;

  JobContext& context_;
  const std::stop_token stop_;
  const Milliseconds interval_;
  Pacer pacer_;  // Its own, so that it takes nothing from the jobs' rate.
  std::unique_ptr<TopicStore> topics_;
  std::map<TableName, Clock::time_point> put_off_until_;
};

}  // namespace tailrace
