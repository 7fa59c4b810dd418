#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "cli/commands.h"
#include "pipeline/tables/table_changes.h"
#include "pipeline/tables/transitions.h"
#include "routing/router.h"
#include "routing/rule_checks.h"
#include "verify/key_samples.h"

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
    check_state_fits(state, wiring.settings);
  });

  PublishedTables tables;
  Router router(wiring.settings, *wiring.format, tables);
  report.attempt([&] {
    State kept = state;
    apply_events(events_at_start(kept.tables(), wiring.settings), kept);
    if (kept.checkpoint.position) tables.publish(kept.tables());
    // Only today's tables are checked, so nothing need stay hidden for a backlog.
    if (router.resume(kept, source.tables)) router.hidden().release();
  });
  report.add(router.transformer().withhold(source.tables));
  const Findings key_findings = check_rules(source.tables, wiring.settings, router);
  report.add(key_findings);
  if (std::ranges::count(key_findings, Finding::Level::problem, &Finding::level) > 0) return 1;

  // Only these have their topics sampled. The state has the key signatures of the others.
  std::vector<TablePtr> newcomers;
  for (const TablePtr& table : source.tables) {
    report.attempt([&] { router.check_key(table); });
    if (!state.tables().contains(table->name)) newcomers.push_back(table);
  }
  const bool registry_answers = !wiring.settings.format.registry || report.attempt([&] {
    for (const TablePtr& table : source.tables) {
      if (router.destination_of(*table).outbox == nullptr) router.inspector_for(table)->consult_registry();
    }
    report.add({Finding::ok("the registry would take the tables' schemas")});
  });
  if (!sink_answers) return 1;
  const bool sink_is_sound =
      report.attempt([&] { report.add(wiring.sink->check(router.topics().topics_of(source.tables), stop)); });
  if (sink_is_sound && registry_answers && !newcomers.empty()) {
    report.attempt([&] {
      if (const auto topics = wiring.sink->open_topics(stop))
        report.add(check_sampled_keys(newcomers, router, *topics));
    });
  }
  return report.has_problem() ? 1 : 0;
}

}  // namespace tailrace::cli
