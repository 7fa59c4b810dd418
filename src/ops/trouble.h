#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "config/settings.h"
#include "connector/finding.h"
#include "state/state.h"

namespace tailrace::ops {

// A reason why the topic of a selected table may not equal it. Its texts hold no value of a row.
struct Trouble {
  enum class Kind : std::uint8_t { left_out, behind, paused, repairing };

  Kind kind = Kind::left_out;
  TableName table;
  std::string reason;
  std::string fix;  // Empty if the pipeline mends it by itself.
};

inline constexpr std::array<const char*, 4> trouble_kind_names{"left_out", "behind", "paused", "repairing"};

inline const char* kind_name(const Trouble& trouble) {
  return trouble_kind_names.at(static_cast<std::size_t>(trouble.kind));
}

// The same in words.
inline const char* kind_label(const Trouble& trouble) {
  return trouble.kind == Trouble::Kind::left_out ? "left out" : kind_name(trouble);
}

// In the order of their kinds, and then of their tables, with no two alike. Of the findings, only those that
// leave a table out count.
std::vector<Trouble> find_troubles(const Settings& settings, const TableStates& tables,
                                   const Findings& findings);

// Where a captured table stands under verify.every: "pending", "equal", "differs", "repaired", "skipped",
// "failing" or "overdue". A table that was never verified has been due since `started_ms`.
const char* verify_result(const std::optional<Verification>& last, std::int64_t every_s,
                          std::int64_t started_ms, std::int64_t now_ms);

}  // namespace tailrace::ops
