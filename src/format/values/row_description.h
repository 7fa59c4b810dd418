#pragma once

#include <string>

#include "model/change.h"

// Describes rows in messages, so that a person can find them.
namespace tailrace::format {

// A column's value. If an update left it unchanged, it is taken from the old row.
const Value& known_value(Row row, Row old_row, std::size_t index);

// One line, cut after 100 bytes. Text is in single quotes, and other bytes are in hexadecimal.
std::string describe_value(const Value& value, const Type& type);

// "table public.t, key (id=1)".
std::string describe_row(const TableSchema& table, Row row, Row old_row);
std::string describe_row(const Change& change);

}  // namespace tailrace::format
