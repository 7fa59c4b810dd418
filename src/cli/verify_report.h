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
void print_left_out(const Finding& finding);
void print_json(const VerifyReport& report);

}  // namespace tailrace::cli
