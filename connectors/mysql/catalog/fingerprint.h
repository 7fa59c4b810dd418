#pragma once

#include "mysql/catalog/catalog_table.h"
#include "mysql/codec/codec_context.h"
#include "state/state.h"

namespace tailrace::mysql {

// What one look at a table leaves for the next, in Fingerprint::memo.
struct Memo {
  static Memo of(const Fingerprint& fingerprint);
  std::string text() const;

  bool lacks_columns = false;  // As in CatalogTable.
  // Its topic may have keys with zero dates as release 0.1.0 wrote them, and the table has yet to be
  // searched.
  bool needs_search = false;
  // The search found none. Up to this position, the log can still have rows that were gone before it.
  std::string searched_until;
};

// The columns of the key that can hold a zero date.
ColumnNames dates_in_key(const TableSchema& table);

// Returns the table as a source lists it: its shape, with its fingerprint. `stored` is the record under its
// name, or null. `has_fillers` is format.fillers. Throws Failure if a column's type is unknown.
TablePtr listed_schema(const CatalogTable& table, const TableState* stored, bool has_fillers,
                       const CodecContext& context);

}  // namespace tailrace::mysql
