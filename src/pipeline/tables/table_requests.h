#pragma once

#include "pipeline/tables/table_event.h"

// What commands, and a rule's `snapshot` key, do to a table's snapshot and jobs. Only the transitions use
// this.
namespace tailrace::table_event {

void take_request(const Requested& event, State& state);

// The table is to have no first read, and one that is under way ends.
void skip_first_read(const TableName& name, TableState& table);
// An outbox's first read ends as if it had been cancelled.
void give_up_outbox_read(const TableName& name, TableState& table);
// The rule that skipped its first read has gone. `by_snapshot` says that no job can read it.
void make_up_first_read(const TableName& name, TableState& table, bool by_snapshot);
// All of its rows have been sent, or are about to be.
void note_read(TableState& table, bool is_outdated = false);

}  // namespace tailrace::table_event
