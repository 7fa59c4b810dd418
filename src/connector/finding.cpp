#include "connector/finding.h"

#include "base/error.h"
#include "base/log.h"

namespace tailrace {

void heed(const Findings& findings) {
  for (const Finding& finding : findings) {
    if (finding.level == Finding::Level::warning) log::warning("{}; fix: {}", finding.text, finding.fix);
  }
  for (const Finding& finding : findings) {
    if (finding.level == Finding::Level::problem) throw Failure(finding.text, finding.fix);
  }
}

FindingLog::FindingLog(const Findings& known) {
  for (const Finding& finding : known) known_.insert(finding.text);
}

void FindingLog::log_new(const Findings& findings) {
  for (const Finding& finding : findings) {
    if (finding.level == Finding::Level::ok || known_.contains(finding.text)) continue;
    log::warning("{}; fix: {}", finding.text, finding.fix);
  }
  *this = FindingLog(findings);
}

}  // namespace tailrace
