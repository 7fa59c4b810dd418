#pragma once

#include <string_view>

#include "format/layouts/context.h"
#include "model/batch.h"

namespace tailrace::format {

inline constexpr std::string_view old_key_header = "__debezium.oldkey";
inline constexpr std::string_view new_key_header = "__debezium.newkey";

// Each function adds headers to the batch's last record.

// `name` must outlive the batch.
void add_text_header(Batch& batch, std::string_view name, const Schema& schema, const Value& value);

// Debezium's __debezium.context.*, if the settings ask for them.
void add_context_headers(Batch& batch, const Context& context);

// __tailrace.reread, if the change has such columns. `columns` are those of its table.
void add_reread_header(Batch& batch, const Change& change, std::span<const Schema> columns);

}  // namespace tailrace::format
