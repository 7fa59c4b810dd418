#pragma once

#include <map>
#include <optional>
#include <string>

#include "connector/table_reader.h"
#include "postgres/catalog/publication.h"
#include "postgres/codec/row_decoder.h"
#include "state/state.h"

namespace tailrace::postgres {

// How the tables get into the log.
struct Publishing {
  enum class By : std::uint8_t {
    nobody,  // A snapshot alone needs no publication.
    tailrace,
    owner,  // It was there already, and is never altered.
  };

  By by = By::nobody;
  std::string name;
  std::optional<Publication> publication;

  PublishedPart part_of(const TableName& table, int server_version) const;
};

// The key that the topic of this table has so far; empty if it has none, or is new.
const std::vector<std::string>& stored_key(const TableStates& stored, const TableName& table);

// A captured table as the snapshot reads it.
struct CapturedTable {
  CatalogTable catalog;
  std::vector<CatalogColumn> columns;
  CatalogKey key;  // With no columns if there is none.
  std::string row_filter;
  RowDecoder decoder;

  TableDescription description() const;
};

// A key that the log does not carry counts as none.
std::map<TableName, CapturedTable> describe_tables(Connection& connection, const std::string& database,
                                                   const std::map<TableName, CatalogTable>& tables,
                                                   const Publishing& publishing, const TableStates& stored);

}  // namespace tailrace::postgres
