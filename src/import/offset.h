#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "config/settings.h"

// Translates a connector's stored offset into the position at which tailrace takes over. docs/migration.md
// has a table of the cases.
namespace tailrace::importing {

struct TakeoverPosition {
  std::string start_from;
  std::optional<SentPart> already_sent;
  std::vector<std::string> notes;
};

// Throws Failure if `json` does not tell exactly where to go on.
TakeoverPosition translate_offset(SourceType source, std::string_view json);

}  // namespace tailrace::importing
