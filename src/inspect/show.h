#pragma once

#include <string>
#include <vector>

#include "inspect/screen.h"
#include "inspect/subject.h"

namespace tailrace::inspect {

struct ShowRequest {
  std::string table;
  std::vector<std::string> key;  // Each is COLUMN=VALUE.
  bool as_json = false;
};

// Prints one row's events, and then whether the table agrees with the last of them. Returns false if it does
// not.
bool show(const Subject& subject, const ShowRequest& request, Output& out);

}  // namespace tailrace::inspect
