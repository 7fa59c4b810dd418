#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "model/table.h"

// Quoting, for sessions with standard_conforming_strings on.
namespace tailrace::postgres::sql {

std::string name(std::string_view identifier);
std::string name(const TableName& table);
std::string names(std::span<const std::string> identifiers);
std::string text(std::string_view value);
std::string oid_array(std::span<const std::uint32_t> oids);

}  // namespace tailrace::postgres::sql
