#pragma once

#include <string>
#include <string_view>
#include "model/table.h"

namespace tailrace::mysql {

// Quoting for statements, on a connection that has had session_settings().
std::string sql_name(std::string_view name);
std::string sql_name(const TableName& table);
std::string sql_text(std::string_view text);

}  // namespace tailrace::mysql
