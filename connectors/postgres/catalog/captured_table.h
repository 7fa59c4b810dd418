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

  // The second publication, for append-only tables. publication/inserts_publication.h explains it.
  struct Inserts {
    By by = By::nobody;
    std::optional<Publication> publication;
    bool is_read = false;     // The log is read with it, or will be from a stored position on.
    std::string awaited_xid;  // If not empty, that waits for the transactions below this id.
  };

  By by = By::nobody;
  std::string name;
  std::optional<Publication> publication;
  // The owner's publication has no updates or deletes, and a rule allows that.
  bool serves_only_inserts = false;
  Inserts inserts;

  std::string inserts_name() const { return inserts_publication_name(name); }
  // Loads both publications, for a reader of rows.
  void load(Connection& connection);
  // The publication that lists the table, or null.
  const Publication* carrier_of(const TableName& table) const;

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
