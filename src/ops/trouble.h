#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "config/settings.h"
#include "connector/finding.h"
#include "state/state.h"

namespace tailrace::ops {

// A reason why the topic of a selected table may not equal it. Its texts hold no value of a row.
struct Trouble {
  enum class Kind : std::uint8_t { left_out, behind, repairing };

  Kind kind = Kind::left_out;
  TableName table;
  std::string reason;
  std::string fix;  // Empty if the pipeline mends it by itself.
};

inline constexpr std::array<const char*, 3> trouble_kind_names{"left_out", "behind", "repairing"};

inline const char* kind_name(const Trouble& trouble) {
  return trouble_kind_names.at(static_cast<std::size_t>(trouble.kind));
}

// In the order of their kinds, and then of their tables, with no two alike. Of the findings, only those that
// leave a table out count.
std::vector<Trouble> find_troubles(const Settings& settings, const TableStates& tables,
                                   const Findings& findings);

}  // namespace tailrace::ops
