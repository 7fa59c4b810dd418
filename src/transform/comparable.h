#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "model/type.h"
#include "model/value.h"

// Puts cells and the literals of a condition into one form, whose order is that of the values themselves.
namespace tailrace {

struct Comparable {
  std::int64_t coarse = 0;
  std::int64_t fine = 0;
  std::string_view text;

  bool operator==(const Comparable&) const = default;
  std::strong_ordering operator<=>(const Comparable&) const = default;
};

// Only values on the same scale can be compared.
enum class Scale : std::uint8_t {
  integer,      // Booleans too. A literal may have any size, and decimals.
  decimal,      // Exact. NaN equals itself and is the greatest, as on PostgreSQL.
  real,         // Likewise.
  text,         // By bytes, which for UTF-8 is by code points.
  padded_text,  // The same scale, for a text whose trailing spaces do not count.
  moment,       // Dates, times and timestamps. Those with a zone are in UTC.
};

// In both, `kind` is that of the column, and the result may point into the input or into `scratch`.

// Returns nothing if the cell has no value of that kind.
std::optional<Comparable> comparable_cell(const Value& cell, TypeKind kind, Scale scale,
                                          std::string& scratch);

// Returns nothing if a column of that kind cannot be compared with this text.
std::optional<Comparable> comparable_literal(std::string_view text, TypeKind kind, Scale scale,
                                             std::string& scratch);

}  // namespace tailrace
