#include "base/log.h"
#include "base/version.h"
#include "cli/commands.h"
#include "pipeline/pipeline.h"

namespace tailrace::cli {

int run(const Wiring& wiring, bool until_caught_up, const std::stop_token& stop) {
  log::info("tailrace {} runs pipeline {}", version(), wiring.settings.name);
  run_pipeline({wiring.settings, *wiring.source, *wiring.format, *wiring.sink, until_caught_up}, stop);
  log::info("stopped");
  return 0;
}

}  // namespace tailrace::cli
