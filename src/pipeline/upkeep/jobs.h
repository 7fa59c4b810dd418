#pragma once

#include <functional>
#include <string>

#include "model/request.h"
#include "model/state.h"

// Steps of the state that concern jobs. Each does nothing if its table or job has gone meanwhile.
namespace tailrace {

// Has the table's topic brought in line with it: by a repair, or with no key by a new snapshot.
void mark_stale(TableState& table);

// For a table of which the log says that it is stale. One that came and went between two looks at the catalog
// is not in the state: with `clears`, it is entered as `seen` has it, so that its keys are deleted.
void note_stale(State& state, const TableName& name, const TableState& seen, bool clears);

// Turns what a snapshot has left of each keyed table into a job. False if there is no such table.
bool backfill_in_place_of_snapshot(TableStates& tables);

void take_request(State& state, const Request& request);

void update_job(State& state, const TableName& table, const std::string& id,
                const std::function<void(Job&)>& update);

// `failure` is empty if the job was done.
void end_job(State& state, const TableName& table, const std::string& id, const std::string& failure = {});

const Job* find_job(const TableStates& tables, const TableName& table, const std::string& id);
bool has_jobs(const TableStates& tables);

// Ends those of the table's jobs for which `ends` holds.
void fail_jobs(TableState& table, const std::string& reason, const std::function<bool(const Job&)>& ends);

}  // namespace tailrace
