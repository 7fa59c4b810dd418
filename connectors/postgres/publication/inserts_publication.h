#pragma once

#include <string>

#include "connector/finding.h"
#include "postgres/catalog/captured_table.h"
#include "postgres/position/source_metadata.h"

// The second publication, which carries only inserts and truncates. The server asks no replica identity of
// its tables, so it makes no write fail.
//
// pgoutput looks a publication up as it was when each change was written, and before version 18 fails if it
// did not exist then. So one that is younger than the slot is read only from a position after which no older
// transaction can commit. No table is captured through it until that position is stored.
namespace tailrace::postgres {

// Fills in `publishing.inserts`, and changes nothing. `may_create`: tailrace can make it if it is missing.
void find_inserts_publication(Connection& connection, Publishing& publishing, const InsertsMetadata& stored,
                              bool may_create);

// Reports what keeps the publication from being read beside the first one.
Findings check_inserts_publication(const Publishing& publishing);

// Makes the publication if it is tailrace's, and notes in `stored` from where it can be read, or what that
// waits for. `is_before_slot`: the slot has yet to be made.
void attach_inserts_publication(Connection& connection, Publishing& publishing, InsertsMetadata& stored,
                                bool is_before_slot);

// These two throw TransientOutage if the log must now be read with other publications, which takes a new
// attempt. The first loads the publication again.
void reload_inserts_publication(Connection& connection, Publishing& publishing);
void check_inserts_still_wait(Connection& connection, const Publishing& publishing);

}  // namespace tailrace::postgres
