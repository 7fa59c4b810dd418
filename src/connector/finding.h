#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "model/table.h"

namespace tailrace {

// One line of a check.
struct Finding {
  enum class Level : std::uint8_t { ok, warning, problem };

  Level level = Level::ok;
  std::string text;
  std::string fix;                    // The statement or setting that mends it.
  std::optional<TableName> left_out;  // The table that is not captured because of this, if there is one.

  static Finding ok(std::string text) { return {Level::ok, std::move(text), {}}; }
  static Finding warning(std::string text, std::string fix) {
    return {Level::warning, std::move(text), std::move(fix)};
  }
  static Finding problem(std::string text, std::string fix) {
    return {Level::problem, std::move(text), std::move(fix)};
  }
};

using Findings = std::vector<Finding>;

// The base of a class whose steps each have something to report.
class FindingKeeper {
 protected:
  void add(const Findings& more) { findings_.insert(findings_.end(), more.begin(), more.end()); }
  void problem(std::string text, std::string fix) {
    add({Finding::problem(std::move(text), std::move(fix))});
  }
  void warn(std::string text, std::string fix) { add({Finding::warning(std::move(text), std::move(fix))}); }

  const Findings& findings() const { return findings_; }

  template <typename Report>
  Report with_findings(Report report) {
    report.findings = std::move(findings_);
    return report;
  }

 private:
  Findings findings_;
};

// For a pipeline that is starting: logs the warnings, and throws Failure for the first problem.
void heed(const Findings& findings);

// For a pipeline that is running, and checks again and again.
class FindingLog {
 public:
  explicit FindingLog(const Findings& known);

  // Logs the warnings and problems that the last list did not have.
  void log_new(const Findings& findings);

 private:
  std::set<std::string> known_;
};

}  // namespace tailrace
