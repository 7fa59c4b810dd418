#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "inspect/screen.h"

namespace tailrace::inspect {

// How a key's last record relates to the table.
struct Agreement {
  enum class Kind : std::uint8_t {
    // The table agrees:
    equal,
    deleted,
    absent,  // Neither has the key.
    filtered,
    // It does not:
    different,
    missing,
    extra,
    // That cannot be said:
    unknown,
  };

  struct Difference {
    std::string name;  // All three are JSON.
    std::string in_record;
    std::string in_table;
  };

  Kind kind = Kind::unknown;
  std::vector<Difference> differences;
  bool is_behind = false;  // The pipeline has yet to deliver changes, which may end the difference.
  std::string note;
  std::string fix;

  bool agrees() const { return kind < Kind::different; }
  bool differs() const { return !agrees() && kind != Kind::unknown; }
};

// Whole lines.
std::string describe(const Agreement& agreement, const Style& style);
// Members of a JSON object, without its braces.
std::string json_members_of(const Agreement& agreement);

}  // namespace tailrace::inspect
