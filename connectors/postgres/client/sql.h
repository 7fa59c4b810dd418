#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "model/table.h"

// Quotes names and values for SQL. The session must have standard_conforming_strings on, as every Connection
// does.
namespace tailrace::postgres::sql {

std::string name(std::string_view identifier);
std::string name(const TableName& table);
std::string names(std::span<const std::string> identifiers);
std::string text(std::string_view value);
std::string oid_array(std::span<const std::uint32_t> oids);

}  // namespace tailrace::postgres::sql
