#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "inspect/screen.h"
#include "inspect/subject.h"

namespace tailrace::inspect {

struct TailRequest {
  std::vector<std::string> tables;  // Names or patterns. All tables, if there are none.
  bool from_start = false;
  std::uint64_t count = 0;  // No limit, if it is 0.
  bool as_json = false;
};

// Prints committed events as they come. It returns only once it has printed `count` of them.
void tail(const Subject& subject, const TailRequest& request, Output& out);

}  // namespace tailrace::inspect
