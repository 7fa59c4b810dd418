#pragma once

#include <memory>
#include <optional>

#include "format/encoder.h"
#include "routing/field_history.h"
#include "transform/hidden_columns.h"

namespace tailrace {

// Says which fields of a topic's existing records are hidden now. Nothing if no rule hides anything of the
// table. With `trusts_masks`, the records are known to have been written under today's masks.
std::optional<Secrecy> secrecy_of(const HiddenColumns& hidden, const FieldHistory& history,
                                  const TableSchema& table, NameMode field_names, bool trusts_masks);

}  // namespace tailrace
