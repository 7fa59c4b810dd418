#pragma once

#include <exception>
#include "pipeline/jobs/job_worker.h"

namespace tailrace {

// Gives the jobs in the committed state their turns, one table after another, each turn on a thread of its
// own.
//
// Usually one turn runs at a time, so jobs take one connection. When a turn lasts long, as a large repair or
// a wait for a lock does, the next table gets another worker. Long repairs never take the last worker, so no
// job waits for them unless it is a long repair itself.
class JobRunner {
 public:
  explicit JobRunner(JobContext& context);

  // Returns or throws only when the attempt ends. For one thread.
  void run();

 private:
  static constexpr std::size_t worker_count = 3;

  // What is known of a table's first job from its turns so far.
  struct History {
    std::string job_id;
    Clock::time_point first_turn_at = Clock::now();
    Clock::time_point resting_until;
    Milliseconds failure_delay{0};
    bool is_long_repair = false;
  };

  // What a table's unrequested jobs have cost. If it keeps going stale, they get a tenth of the time.
  struct RepairCost {
    Clock::duration worked{};     // By the job that is under way.
    Clock::time_point earned_at;  // When those that have ended will have taken a tenth of the time.
    Clock::time_point resting_until;
  };

  struct Turn {
    TableName table;
    Job job;
    Clock::time_point begun;
    Thread thread;
  };

  struct Ending {
    TurnResult result = TurnResult::interrupted;
    std::exception_ptr failure;
  };

  void await_ending();
  void collect_endings();
  void note_result(History& history, TurnResult result) const;
  void count_cost(const Turn& turn, Clock::duration worked);
  bool rests_between_repairs(const TableName& name, const TableState& table) const;
  void stop_unwanted_turns(const TableStates& tables);
  void start_next_turn(const TableStates& tables);
  bool may_start(const TableName& name, const TableState& table) const;
  void start_turn(std::size_t worker, const TableName& name, const TableState& table);
  bool has_lasted_long(const Turn& turn) const;
  bool has_room_for_long_repair() const;

  JobContext& context_;
  std::map<TableName, History> histories_;
  std::map<TableName, RepairCost> costs_;
  TableName last_table_;
  std::vector<JobWorker> workers_;

  Mutex mutex_;
  ConditionVariable turn_ended_;
  std::map<std::size_t, Ending> endings_ GUARDED_BY(mutex_);  // By worker.

  std::map<std::size_t, Turn> turns_;  // By worker. They come last, so that their threads end first.
};

}  // namespace tailrace
