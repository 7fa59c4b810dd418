#pragma once

#include <memory>
#include <optional>

#include "format/encoder.h"
#include "transform/hidden_columns.h"

// What hiding means for records that a topic holds already, and for logged statements.
namespace tailrace {

// Nothing if no rule hides anything of the table. With `trusts_masks`, masked fields are taken to be masked.
std::optional<Secrecy> secrecy_of(const HiddenColumns& hidden, const TableSchema& table, NameMode field_names,
                                  bool trusts_masks);

// Has `inner` send a statement without its literals if it may be about a hidden column. `hidden` must outlive
// it.
std::unique_ptr<TableEncoder> hide_literals(std::unique_ptr<TableEncoder> inner, const HiddenColumns& hidden);

}  // namespace tailrace
