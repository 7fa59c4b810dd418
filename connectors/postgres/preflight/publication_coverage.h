#pragma once

#include <optional>
#include <string>
#include <vector>

#include "postgres/preflight/capture_request.h"
#include "postgres/publication/replica_identity.h"

// What the publications carry of a table, and the statements that would add it.
namespace tailrace::postgres {

// Whether the first publication has the table.
bool is_published(const CaptureRequest& request, const TableName& name);

bool is_in_inserts_publication(const CaptureRequest& request, const TableName& name);

// Whether the table's inserts come through the second publication.
bool needs_inserts_publication(const CaptureRequest& request, const CatalogTable& table);

// The columns that the log carries, or is about to.
std::vector<CatalogColumn> published_columns(const CaptureRequest& request, const CatalogTable& table);

// Returns just enough of the table's schema for the rules to tell which columns are hidden.
TableSchema shape_of(const CaptureRequest& request, const CatalogTable& table);

// Returns the statements with which an operator can publish these tables without breaking their updates.
std::string publish_sql(const CaptureRequest& request, const std::vector<const CatalogTable*>& tables);

// That the table is not published, unless tailrace can publish it.
std::optional<Obstacle> unpublished_obstacle(const CaptureRequest& request, const CatalogTable& table);

}  // namespace tailrace::postgres
