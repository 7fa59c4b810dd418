#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "cli/commands.h"
#include "connector/table_lock.h"
#include "pipeline/tables/table_changes.h"
#include "pipeline/tables/transitions.h"
#include "routing/filter_checks.h"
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

// What the next start would send again, since the tables or the file have changed.
Findings check_drift(const Wiring& wiring, const State& state, const std::vector<TablePtr>& tables,
                     Router& router, const std::stop_token& stop) {
  const RepairPolicy policy(wiring.settings, router, wiring.sink->has_topics());
  Findings findings;
  std::unique_ptr<TableReader> reader;
  const auto rows_of = [&](const TableName& name) -> std::string {
    try {
      if (!reader) reader = wiring.source->open_table_reader(state, stop);
      const std::optional<TableDescription> found = reader->open(name);
      if (!found) return "its rows";
      reader->close();
      return fmt::format("its rows, about {},", found->rows_estimated);
    } catch (const TableLocked&) {
      reader.reset();
      return "its rows";
    }
  };
  for (const TablePtr& table : tables) {
    const auto stored = state.tables().find(table->name);
    if (stored == state.tables().end() || !policy.can_drift(table->name)) continue;
    const std::optional<Drift> drift = drift_of(*table, stored->second, router);
    if (!drift) continue;
    const std::string cause = fmt::format("{}: {}", table->name.dotted(), drift->reason);
    if (const char* why = drift->is_schema_change ? policy.obstacle(table->name, stored->second) : nullptr) {
      findings.push_back(Finding::warning(
          fmt::format("{}; it will be behind, and nothing is sent again, since {}", cause, why),
          "once the pipeline runs, `tailrace status FILE` gives the command that mends it"));
      continue;
    }
    const char* const effect = drift->extent == Drift::Extent::every_row
                                   ? "all be sent again"
                                   : "be read, and those that differ sent again";
    findings.push_back(Finding::warning(fmt::format("{}; {} will {}", cause, rows_of(table->name), effect),
                                        "none is needed; backfill.rows_per_second limits the pace"));
  }
  return findings;
}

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
  report.add(refuse_unfit_filters(source.tables, wiring.settings, {}));
  report.add(router.withhold(source.tables, nullptr));
  const Findings key_findings = check_rules(source.tables, wiring.settings, router);
  report.add(key_findings);
  if (std::ranges::count(key_findings, Finding::Level::problem, &Finding::level) > 0) return 1;

  // Only these have their topics sampled. The state has the key signatures of the others.
  std::vector<TablePtr> newcomers;
  for (const TablePtr& table : source.tables) {
    report.attempt([&] {
      if (router.key_fit_of(table) == KeyFit::changed) router.check_key(table);
    });
    if (!state.tables().contains(table->name)) newcomers.push_back(table);
  }
  if (state.checkpoint.position)
    report.attempt([&] { report.add(check_drift(wiring, state, source.tables, router, stop)); });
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
