#pragma once

#include <optional>

#include "mysql/codec/codec_context.h"
#include "mysql/codec/column_codec.h"

namespace tailrace::mysql {

// Returns nothing for an unknown type.
std::optional<Family> family_of(const CatalogColumn& column);

// Throws Failure for an unknown type.
ColumnCodec codec_of_catalog(const TableName& table, const CatalogColumn& column,
                             const CodecContext& context);

// What Debezium shows as the column's default, as a value of `codec`. It is null for an expression other
// than the current time, and if `column` is of another family than `codec`.
Constant default_of(const CatalogColumn& column, const ColumnCodec& codec, Flavor flavor);

}  // namespace tailrace::mysql
