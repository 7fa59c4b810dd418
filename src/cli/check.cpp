#include <fmt/core.h>

#include <array>

#include "base/text.h"
#include "cli/commands.h"
#include "pipeline/key_findings.h"
#include "pipeline/router.h"
#include "pipeline/table_roster.h"

namespace tailrace::cli {
namespace {

// Prints findings as they come, and turns an error into one, so that one run shows all that is wrong.
class CheckReport {
 public:
  void add(const Findings& findings) {
    constexpr std::array labels{"ok", "warning", "problem"};
    for (const Finding& finding : findings) {
      fmt::print("{:<8} {}\n", labels.at(static_cast<std::size_t>(finding.level)), printable(finding.text));
      if (!finding.fix.empty()) fmt::print("{:<8} fix: {}\n", "", printable(finding.fix));
      has_problem_ = has_problem_ || finding.level == Finding::Level::problem;
    }
    std::fflush(stdout);
  }

  template <typename Step>
  bool attempt(Step step) {
    try {
      step();
      return true;
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::usage) throw;
      add({Finding::problem(error.what(), error.fix())});
      return false;
    }
  }

  bool has_problem() const { return has_problem_; }

 private:
  bool has_problem_ = false;
};

}  // namespace

int check(const Wiring& wiring, const std::stop_token& stop) {
  CheckReport report;
  report.add({Finding::ok("the configuration of pipeline " + wiring.settings.name + " is valid")});

  State state;
  const bool sink_answers = report.attempt([&] { state = wiring.sink->read_state(stop).value_or(State{}); });

  SourceReport source;
  report.attempt([&] {
    source = wiring.source->check(sink_answers ? &state : nullptr, stop);
    report.add(source.findings);
    report.add(judge_keys(source.tables, wiring.settings.format));
    check_state_fits(state, wiring.settings);
  });

  Router router(wiring.settings, *wiring.format);
  router.expect_keys(state.tables());
  std::vector<const Topic*> topics;
  if (router.dead_letters() != nullptr) topics.push_back(router.dead_letters());
  for (const TablePtr& table : source.tables) {
    report.attempt([&] {
      topics.push_back(&router.topic_for(*table));
      router.encoder_for(table);
    });
  }
  if (sink_answers) report.attempt([&] { report.add(wiring.sink->check(topics, stop)); });
  return report.has_problem() ? 1 : 0;
}

}  // namespace tailrace::cli
