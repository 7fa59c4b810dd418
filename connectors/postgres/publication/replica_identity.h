#pragma once

#include <optional>
#include <string>

#include "postgres/catalog/publication.h"

// The server refuses updates and deletes of a published table unless the publication fits the table's replica
// identity. These are its rules.
namespace tailrace::postgres {

// Why a table cannot be captured, as the end of a sentence about it.
struct Obstacle {
  std::string why;
  std::string fix;
};

// "it", or "its partition a.b".
std::string subject_of(const CatalogTable& table, const CatalogLeaf& leaf);

// What no publication can fit.
std::optional<Obstacle> identity_obstacle(const CatalogTable& table, const CatalogLeaf& leaf,
                                          int server_version);

// Whether it fits only a publication with publish_generated_columns = stored.
bool needs_generated_columns(const CatalogTable& table, int server_version);

// How the row filter, the column list or the options of a publication that has this table fail to fit it.
std::optional<Obstacle> publication_misfit(const CatalogTable& table, const std::string& publication,
                                           const PublishedPart& part, int server_version);

}  // namespace tailrace::postgres
