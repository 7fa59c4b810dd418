#include "cli/left_out.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "base/log.h"
#include "transform/transformer.h"

namespace tailrace::cli {

Findings find_left_out(const Wiring& wiring, const State& state, const std::stop_token& stop) {
  try {
    SourceReport report = wiring.source->check(&state, stop);
    Transformer transformer(wiring.settings.tables);
    if (transformer.hidden().resume(state, report.tables)) transformer.hidden().release();
    std::ranges::move(transformer.withhold(report.tables), std::back_inserter(report.findings));
    std::erase_if(report.findings, [](const Finding& finding) { return !finding.left_out; });
    return std::move(report.findings);
  } catch (const Error& error) {
    log::warning("it is not known which tables are left out: {}", error.what());
    return {};
  }
}

}  // namespace tailrace::cli
