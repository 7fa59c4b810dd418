#pragma once

#include <vector>

#include "config/settings.h"
#include "model/state.h"
#include "pipeline/router.h"

// Brings the state's list of tables in line with the configuration and the database.
namespace tailrace {

// Throws Failure if this configuration, with these tables, cannot go on from the state.
void check_state_fits(const State& state, const Settings& settings, const std::vector<TablePtr>& found);

// Forgets tables that left the configuration. One that left only the database stays, since the log may still
// hold its changes.
void retire_tables(State& state, const Settings& settings, const std::vector<TablePtr>& found);

// Adds the tables that the state lacks, with their rows still to be read if `snapshot` is set.
void enrol_tables(State& state, const std::vector<TablePtr>& found, Router& router, bool snapshot);

bool has_rows_to_read(const TableStates& tables);

}  // namespace tailrace
