#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "config/settings.h"
#include "postgres/codec/catalog_column.h"

namespace tailrace::postgres {

// What the catalog says of a table and the log's description of it does not. As text, it is
// TableSchema::definition. It holds no default, since a default can be the value of a hidden column.
struct StoredDefinition {
  std::vector<CatalogColumn> columns;  // Only the name, the type, the modifier and not_null are kept.
  std::vector<std::string> key;
  TypeCatalog types;           // Only those that the columns are made of are kept.
  bool was_read_back = false;  // A large value has been read from the table, for a change that lacked it.
  bool has_newer_key = false;  // The catalog's key was made after these rows were written.
};

// Whether some enum has a label in `then` that it lacks in `now`.
bool lacks_labels_of(const TypeCatalog& now, const TypeCatalog& then);

// The types among `known` that these columns are made of, apart from the built-in ones.
TypeCatalog types_of(const std::vector<CatalogColumn>& columns, const TypeCatalog& known);

// Leaves the labels of enums out if they are long, or if any rule hides a column. They are the values that a
// column can have, and a hidden column stays hidden under other names and in copies of its table.
std::string write_definition(const StoredDefinition& definition, const TableSettings& settings);

// Throws Failure if it cannot read `text`.
StoredDefinition read_definition(const TableName& name, std::string_view text);

}  // namespace tailrace::postgres
