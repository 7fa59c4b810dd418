#pragma once

#include <string>

#include "format/layouts/context.h"
#include "format/layouts/destination.h"

namespace tailrace::format {

// A hash of all that decides the bytes of a table's keys; empty if it has none. `masks` stands for what rules
// do to their values. Signatures are stored, so the result for the same input must never change.
std::string key_signature(const Context& context, const TableSchema& table, const Destination& to,
                          std::string_view masks);

}  // namespace tailrace::format
