#pragma once

#include "mysql/catalog/catalog_table.h"
#include "mysql/codec/codec_context.h"

namespace tailrace::mysql {

// Returns the table as a source lists it: its shape, with its fingerprint. `known_key` is as for
// CatalogTable::key(). Throws Failure if a column's type is unknown.
TablePtr listed_schema(const CatalogTable& table, const ColumnNames& known_key, const CodecContext& context);

}  // namespace tailrace::mysql
