#pragma once

#include <optional>
#include <string>
#include <vector>

#include "postgres/preflight/capture_request.h"
#include "postgres/publication/replica_identity.h"

// What keeps a table from being captured: its keys, its replica identity and the role's rights.
namespace tailrace::postgres {

// Whether only the table's inserts are captured. A rule only allows that. Where the log can carry a table's
// updates and deletes, they are captured.
bool takes_only_inserts(const CaptureRequest& request, const CatalogTable& table);

// What in the table, or in the kind of its publication, keeps it from being captured.
std::optional<Obstacle> find_obstacle(const CaptureRequest& request, const CatalogTable& table);

// What keeps the role from reading all of its rows.
std::vector<Obstacle> access_obstacles(const CaptureRequest& request, const CatalogTable& table);

// Adds append_only to the fix, where it would do. It comes last, since to take it and also publish the
// table's updates would make them fail.
void offer_append_only(const CaptureRequest& request, const CatalogTable& table, std::string& fix);

// Makes one of several, of which there must be at least one. The steps are in the order in which they can be
// taken.
Obstacle joined(const std::vector<Obstacle>& obstacles);

}  // namespace tailrace::postgres
