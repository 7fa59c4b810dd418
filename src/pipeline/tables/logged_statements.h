#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "state/state.h"

// The catalog cannot always tell a harmless statement from one that changes rows, but the log can. So such a
// drift lists the statements that would explain it, in Drift::unless_logged. The catalog and the log may show
// them in either order.
namespace tailrace {

// How statements are named in those lists.
std::string truncate_statement(std::uint64_t xid);
std::string add_column_statement(const std::string& column);

// Takes the statements that the log has shown out of the drift's list. Returns true if none is left of it.
bool is_explained(Drift& drift, const TableState& table);

// Adds a cause to work that has one already. The work can be dropped only if both are explained.
void add_cause(std::vector<std::string>& unless_logged, const Drift& cause);

// Drops the work that was waiting for this statement alone, and remembers it for the catalog's next look.
void note_statement(TableState& table, const std::string& statement);

}  // namespace tailrace
