#pragma once

#include <string>
#include <vector>

#include "verify/verifier.h"

namespace tailrace::cli {

struct VerifyReport {
  std::string name;
  bool live = false;
  bool repaired = false;
  std::vector<TableVerdict> tables;
  Findings left_out;
};

void print_verdict(const TableVerdict& verdict);
// What verify.every has stored, as lines of `status`: each a label and a text.
std::vector<std::pair<const char*, std::string>> describe_verifications(const TableStates& tables);
void print_left_out(const Finding& finding);
void print_json(const VerifyReport& report);

}  // namespace tailrace::cli
