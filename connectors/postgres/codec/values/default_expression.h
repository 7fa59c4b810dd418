#pragma once

#include <optional>
#include <string>
#include <string_view>

// Reads a column's default, as pg_get_expr() prints it, the way Debezium does. A key's schema shows the
// result, so it has to agree with Debezium's even where that is crude.
namespace tailrace::postgres::codec {

// Whether it starts with a function call, or is a word like CURRENT_TIMESTAMP.
bool is_computed(std::string_view expression);

// The first quoted literal, or else the whole expression. Nothing for a NULL.
std::optional<std::string> default_literal(std::string_view expression);

}  // namespace tailrace::postgres::codec
