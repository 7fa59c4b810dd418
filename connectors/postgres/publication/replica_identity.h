#pragma once

#include <optional>
#include <string>

#include "postgres/catalog/publication.h"

// The server refuses updates and deletes of a published table unless the publication fits the table's replica
// identity. These functions apply the server's rules beforehand, so that publishing never breaks the
// application's writes.
namespace tailrace::postgres {

// Why a table cannot be captured. `why` completes a sentence about the table, such as "it is not in the
// write-ahead log".
struct Obstacle {
  std::string why;
  std::string fix;
};

// Returns the subject for such a sentence: "it", or "its partition a.b".
std::string subject_of(const CatalogTable& table, const CatalogLeaf& leaf);

// Returns the reason, if any, that no publication at all can carry this table or partition.
std::optional<Obstacle> unlogged_obstacle(const CatalogTable& table, const CatalogLeaf& leaf);

// The same, for a publication of updates and deletes.
std::optional<Obstacle> identity_obstacle(const CatalogTable& table, const CatalogLeaf& leaf,
                                          int server_version);

// Whether the table can be published only with publish_generated_columns = stored.
bool needs_generated_columns(const CatalogTable& table, int server_version);

// Returns the reason, if any, that this publication's row filter, column list or options make the table's
// updates fail.
std::optional<Obstacle> publication_mismatch(const CatalogTable& table, const std::string& publication,
                                             const PublishedPart& part, int server_version);

}  // namespace tailrace::postgres
