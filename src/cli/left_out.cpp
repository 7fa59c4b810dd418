#include "cli/left_out.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "base/log.h"
#include "routing/router.h"

namespace tailrace::cli {

Findings find_left_out(const Wiring& wiring, const State& state, const std::stop_token& stop) {
  try {
    SourceReport report = wiring.source->check(&state, stop);
    PublishedTables tables;
    if (state.checkpoint.position) tables.publish(state.tables());
    Router router(wiring.settings, *wiring.format, tables);
    if (router.resume(state, report.tables)) router.hidden().release();
    std::ranges::move(router.withhold(report.tables, nullptr), std::back_inserter(report.findings));
    std::erase_if(report.findings, [](const Finding& finding) { return !finding.left_out; });
    return std::move(report.findings);
  } catch (const Error& error) {
    log::warning("it is not known which tables are left out: {}", error.what());
    return {};
  }
}

}  // namespace tailrace::cli
