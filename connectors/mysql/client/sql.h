#pragma once

#include <string>
#include <string_view>
#include "model/table.h"

namespace tailrace::mysql {

// Quotes names and values for SQL. The connection must have had session_settings(), as every Connection has.
std::string sql_name(std::string_view name);
std::string sql_name(const TableName& table);
std::string sql_text(std::string_view text);

}  // namespace tailrace::mysql
