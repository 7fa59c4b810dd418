#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "pipeline/compare/comparison.h"

namespace tailrace::cli {

struct TableVerdict {
  struct Tally {
    std::uint64_t count = 0;
    std::vector<std::string> examples;
  };

  TableName table;
  std::string skipped;     // Why it was not compared, if it was not.
  bool abandoned = false;  // The table is there, and its topic no longer follows it.
  std::string note;
  std::uint64_t rows = 0;
  std::array<Tally, 3> tallies;  // By Difference::Kind.

  void add(const Difference& difference);
  bool differs() const;
};

struct VerifyReport {
  std::string name;
  bool live = false;
  bool repaired = false;
  std::vector<TableVerdict> tables;
};

void print_verdict(const TableVerdict& verdict);
void print_json(const VerifyReport& report);

}  // namespace tailrace::cli
