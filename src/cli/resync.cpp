#include "base/log.h"
#include "cli/commands.h"
#include "pipeline/pipeline.h"
#include "verify/pipeline_view.h"

namespace tailrace::cli {

int resync(const Wiring& wiring, bool confirmed, const std::stop_token& stop) {
  const std::string& name = wiring.settings.name;
  require_topics(*wiring.sink, "resync");
  if (wiring.settings.snapshot.mode == SnapshotMode::only) {
    throw UsageError("resync follows the log, which snapshot.mode only does not",
                     "run `drop`, and then `run` again");
  }
  if (!confirmed) {
    throw UsageError(
        fmt::format("resync gives up the position of pipeline {}: its topics end up equal to the tables, but "
                    "changes that it has not delivered are lost as events",
                    name),
        "add --yes if you mean it");
  }
  if (wiring.sink->is_live(stop)) throw Failure(fmt::format("pipeline {} is running", name), "stop it first");

  Monitor monitor;
  run_pipeline({.settings = wiring.settings,
                .source = *wiring.source,
                .format = *wiring.format,
                .sink = *wiring.sink,
                .monitor = monitor,
                .until_caught_up = true,
                .resync = true},
               stop);
  if (stop.stop_requested())
    throw Failure("resync was stopped", "run it again; or `run`, which finishes what it has begun");
  fmt::print("every table is repaired; go on with `tailrace run`\n");
  return 0;
}

}  // namespace tailrace::cli
