#pragma once

#include <string>
#include <vector>

#include "model/arena.h"
#include "postgres/codec/catalog_column.h"
#include "postgres/protocol/cells.h"

namespace tailrace::postgres {

// A table's schema together with the codecs of its columns. Snapshots, backfills and the log all decode
// through it, so they give the same values. Any thread may call decode().
class RowDecoder {
 public:
  // `head` is the schema without its columns and key. The key's columns must be among `columns`. Throws
  // Failure for a name that is not UTF-8.
  RowDecoder(TableSchema head, const std::vector<CatalogColumn>& columns, const std::vector<std::string>& key,
             const TypeCatalog& types);

  const TablePtr& schema() const { return schema_; }
  bool has_varbit_key() const { return has_varbit_key_; }

  // Throws Malformed if the number of cells is wrong.
  std::span<Value> decode(const Cells& cells, Arena& arena) const;

  // Adds to the schema the enum labels in `row` that it lacks. Returns whether there were any.
  bool learn_labels(Row row);

 private:
  TablePtr schema_;
  std::vector<ColumnCodec> codecs_;
  std::vector<std::size_t> enum_columns_;
  bool has_varbit_key_ = false;
};

}  // namespace tailrace::postgres
