#pragma once

#include "pipeline/tables/table_event.h"

// What happens to a table's snapshot and jobs. Only the transitions use this.
namespace tailrace::table_event {

// The reason of a repair that takes the place of a first read.
inline constexpr const char* first_repair_reason = "its topic may hold rows that are gone";

// Returns the job if it is a new one.
Job* order_job(TableState& table, const Drift& drift);
// Has the table's topic brought in line with it: by a job, or if it has no key by a new snapshot. A table
// that was left unread only falls behind. Returns the job if it is a new one.
Job* mark_stale(TableState& table, const Drift& drift);
Job* mark_stale(TableState& table, std::string reason);
void mark_behind(const TableName& name, TableState& table, const std::string& reason);
// Ends the jobs for which `ends` holds, and keeps the reason for the commands that wait for them.
void fail_jobs(TableState& table, const std::string& reason, bool (*ends)(const Job&));
void note_failure(TableState& table, const std::string& id, const std::string& reason);
bool is_first_read(const Job& job);
// A pause ends with the work that it held, or it would hold the table's next repair unnoticed.
void end_idle_pause(TableState& table);
// A backfill takes the place of the snapshot of a table that has a key.
void give_up_snapshot(TableState& table);

class JobTransitions {
 public:
  explicit JobTransitions(State& state) : state_(state) {}

  void operator()(const SnapshotPlanned& event);
  void operator()(const RangeRead& event);
  void operator()(const SnapshotGivenUp& event);
  void operator()(const Requested& event);
  void operator()(const ReadRuleSeen& event);
  void operator()(const TruncateSkipped& event);
  void operator()(const Verified& event);
  void operator()(const VerifyFailed& event);
  void operator()(const CatalogSeen& event);
  void operator()(const ScrubNeeded& event);
  void operator()(const JobBegun& event);
  void operator()(const JobAdvanced& event);
  void operator()(const JobPostponed& event);
  void operator()(const JobEnded& event);
  void operator()(const OutboxRowsSent& event);
  void operator()(const OutboxReadGivenUp& event);

 protected:
  State& state() const { return state_; }
  // These give null if there is no such table or job.
  const TableState* find(const TableName& name) const;
  TableState* edit(const TableName& name);
  Job* edit_job(const TableName& table, const std::string& id);

 private:
  State& state_;
};

}  // namespace tailrace::table_event
