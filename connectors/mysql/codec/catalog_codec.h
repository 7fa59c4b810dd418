#pragma once

#include <optional>

#include "mysql/codec/codec_context.h"
#include "mysql/codec/column_codec.h"

namespace tailrace::mysql {

// Nothing for a type that is not known here.
std::optional<Family> family_of(const CatalogColumn& column);

// Throws Failure for a type that is not known here.
ColumnCodec codec_of_catalog(const TableName& table, const CatalogColumn& column,
                             const CodecContext& context);

// What Debezium shows as the column's default, as a value of `codec`. That is null for an expression other
// than the current time, and for a column that has since become another family.
Constant default_of(const CatalogColumn& column, const ColumnCodec& codec, Flavor flavor);

// 0 unless it is a CHAR or a VARCHAR.
int declared_characters(const CatalogColumn& column);

}  // namespace tailrace::mysql
