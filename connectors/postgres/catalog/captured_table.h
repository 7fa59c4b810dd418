#pragma once

#include <map>
#include <optional>
#include <string>

#include "connector/table_reader.h"
#include "postgres/catalog/publication.h"
#include "postgres/codec/row_decoder.h"
#include "state/state.h"

namespace tailrace::postgres {

// The publication that brings the tables into the log, and who manages it.
struct Publishing {
  enum class By : std::uint8_t {
    nobody,  // A pipeline that only takes a snapshot needs no publication.
    tailrace,
    owner,  // The tables' owner made it, and tailrace never alters it.
  };

  By by = By::nobody;
  std::string name;
  std::optional<Publication> publication;

  // Returns the rows and columns of the table that the log carries, or will carry once it is published.
  PublishedPart part_of(const TableName& table, int server_version) const;
};

// A captured table, with all that is needed to select and decode its rows.
struct CapturedTable {
  CatalogTable catalog;
  // Only the published ones.
  std::vector<CatalogColumn> columns;
  CatalogKey key;  // It has no columns if the table has no key.
  std::string row_filter;
  RowDecoder decoder;
  TypeCatalog types;  // Those that its columns are made of.

  TableDescription description() const;
};

// Reading a row filter locks its table, so callers that select no rows skip it.
enum class RowFilters : std::uint8_t { read, skip };

// Loads the tables' types and makes their decoders. A table counts as keyless if a column of its key is not
// published.
std::map<TableName, CapturedTable> describe_tables(Connection& connection, const std::string& database,
                                                   const std::map<TableName, CatalogTable>& tables,
                                                   const Publishing& publishing, const TableStates& stored,
                                                   RowFilters filters = RowFilters::read);

}  // namespace tailrace::postgres
