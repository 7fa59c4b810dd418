#pragma once

#include <functional>
#include <set>
#include <string>

#include "state/request.h"
#include "state/state.h"

// Steps of the state that concern jobs. Each does nothing if its table or job has gone meanwhile.
namespace tailrace {

// Has the table's topic brought in line with it: by a repair, or with no key by a new snapshot.
void mark_stale(TableState& table);

// What the log has said of tables.
struct TableNews {
  std::set<TableName> stale;     // Their rows changed in a way that it does not spell out.
  std::set<TableName> replaced;  // Another table may have taken each of these names.
  std::vector<std::pair<TableName, TableState>> written;  // Each got its first record in some shape.

  bool is_empty() const { return stale.empty() && replaced.empty() && written.empty(); }
  // A table that comes and goes between two looks at the catalog is known only to the log. With `clears` it
  // is entered, so that its keys are deleted.
  void apply(State& state, bool clears) const;
};

// Has the records that hold a hidden value replaced, unless a repair is waiting already.
void order_scrub(State& state, const TableName& table);
bool has_own_repair(const TableState& table);

// Turns what a snapshot has left of each keyed table into a job. False if there is no such table.
bool backfill_in_place_of_snapshot(TableStates& tables);

void take_request(State& state, const Request& request);

void update_job(State& state, const TableName& table, const std::string& id,
                const std::function<void(Job&)>& update);

// `failure` is empty if the job was done.
void end_job(State& state, const TableName& table, const std::string& id, const std::string& failure = {});

bool has_jobs(const TableStates& tables);

// Ends those of the table's jobs for which `ends` holds.
void fail_jobs(TableState& table, const std::string& reason, const std::function<bool(const Job&)>& ends);

}  // namespace tailrace
