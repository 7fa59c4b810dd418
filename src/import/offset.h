#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "config/settings.h"

// What a connector's stored offset says about the records that it has delivered. docs/migration.md has a
// table.
namespace tailrace::importing {

struct Handover {
  std::string start_from;
  std::optional<SentPart> already_sent;
  std::vector<std::string> notes;
};

// Throws Failure if `json` does not tell exactly where to go on.
Handover translate_offset(SourceType source, std::string_view json);

}  // namespace tailrace::importing
