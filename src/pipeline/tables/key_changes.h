#pragma once

#include "pipeline/tables/table_event.h"
#include "routing/router.h"

namespace tailrace {

// Finds what follows when a table's key is not the one that its topic has. The first three functions change
// the router's keys, so only the thread that orders the records may call them, and their events must be
// committed at that place in the stream.

// The log has rows in this shape, which has a key if its topic needs one. Throws KeyChanged if only an
// operator may change the key.
TableEvents follow_key(const TablePtr& shape, Router& router);

// The same for a shape from the catalog, when the stream has reached it and has shown no later one. This ends
// TableState::may_rekey. `topics` is asked only about a shape with no key.
TableEvents settle_key(const TablePtr& shape, Router& router, const Router::IsCompacted& is_compacted);

// Tables enter the state with the keys that the stream has given them, if it met them before the catalog did.
void keep_streamed_keys(TableEvents& events, Router& router);

// Whether a table that is stored with no key has one in the catalog.
bool gains_key(const TablePtr& table, const TableState& stored, Router& router);

}  // namespace tailrace
