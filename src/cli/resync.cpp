#include <fmt/core.h>
#include <algorithm>

#include "base/log.h"
#include "base/text.h"
#include "cli/commands.h"
#include "ops/trouble.h"
#include "pipeline/pipeline.h"
#include "verify/pipeline_view.h"

namespace tailrace::cli {
namespace {

// A table that is gone counts too, since the backlog may hold its change of key.
std::vector<TableName> stored_tables(const State& state, const std::vector<std::string>& names,
                                     const std::string& pipeline) {
  std::vector<TableName> tables;
  for (const std::string& name : names) {
    const auto entry =
        std::ranges::find(state.tables(), name, [](const auto& stored) { return stored.first.dotted(); });
    if (entry == state.tables().end()) {
      throw UsageError(fmt::format("pipeline {} does not capture a table {}", pipeline, printable(name)),
                       "name it as schema.table; `tailrace status FILE --json` lists the tables");
    }
    tables.push_back(entry->first);
  }
  return tables;
}

std::string what_consumers_see(const ResyncOptions& options, const std::string& pipeline) {
  if (options.tables.empty()) {
    return fmt::format(
        "resync gives up the position of pipeline {}: its topics end up equal to the tables, but changes "
        "that it has not delivered are lost as events",
        pipeline);
  }
  return fmt::format(
      "resync re-keys {}, and loses no event. Consumers get the changes from before the new key under the "
      "old "
      "one, and later ones under the new one. Then they get a delete for every old key, and every row again "
      "under its new key. The two may be in different partitions, and so arrive in either order: a consumer "
      "that takes both keys for the same row can lose it, so give consumers the new key first",
      printable(join(options.tables, ", ")));
}

// A table that is never read unasked has not had its repair.
void print_outcome(const Settings& settings, const State& state, const std::vector<TableName>& rekeyed) {
  std::vector<ops::Trouble> troubles = ops::find_troubles(settings, state.tables(), {});
  std::erase_if(troubles, [&](const ops::Trouble& trouble) {
    return !rekeyed.empty() && std::ranges::count(rekeyed, trouble.table) == 0;
  });
  for (const ops::Trouble& trouble : troubles) {
    fmt::print("{} is {}: {}{}\n", printable(trouble.table.dotted()), ops::kind_label(trouble),
               printable(trouble.reason), trouble.fix.empty() ? "" : "; fix: " + printable(trouble.fix));
  }
  for (const TableName& table : rekeyed) {
    const auto stored = state.tables().find(table);
    const char* outcome = "is re-keyed";
    if (stored == state.tables().end() || !stored->second.is_captured()) {
      outcome = "is gone or left out, so its old keys stay until it is back";
    } else if (std::ranges::count(troubles, table, &ops::Trouble::table) > 0) {
      outcome = "gets its new key, but old keys may stay until that is mended";
    }
    fmt::print("{} {}\n", printable(table.dotted()), outcome);
  }
  if (rekeyed.empty()) fmt::print("every {}table is repaired; ", troubles.empty() ? "" : "other ");
  fmt::print("go on with `tailrace run`\n");
}

}  // namespace

int resync(const Wiring& wiring, const ResyncOptions& options, const std::stop_token& stop) {
  const std::string& name = wiring.settings.name;
  require_topics(*wiring.sink, "resync");
  if (wiring.settings.snapshot.mode == SnapshotMode::only) {
    throw UsageError("resync follows the log, which snapshot.mode only does not",
                     "run `drop`, and then `run` again");
  }
  std::vector<TableName> tables;
  if (!options.tables.empty()) {
    const PipelineView view(wiring.settings, *wiring.sink, "resync", stop);
    tables = stored_tables(view.state(), options.tables, name);
  }
  if (!options.confirmed) throw UsageError(what_consumers_see(options, name), "add --yes if you mean it");
  if (wiring.sink->is_live(stop)) throw Failure(fmt::format("pipeline {} is running", name), "stop it first");

  Monitor monitor;
  run_pipeline({.settings = wiring.settings,
                .source = *wiring.source,
                .format = *wiring.format,
                .sink = *wiring.sink,
                .monitor = monitor,
                .until_caught_up = true,
                .resync = tables.empty(),
                .rekeyed = tables},
               stop);
  if (stop.stop_requested())
    throw Failure("resync was stopped", "run it again; or `run`, which finishes what it has begun");
  print_outcome(wiring.settings, wiring.sink->read_state(stop).value_or(State{}), tables);
  return 0;
}

}  // namespace tailrace::cli
