#include "base/log.h"
#include "base/version.h"
#include "cli/commands.h"
#include "ops/http_server.h"
#include "pipeline/pipeline.h"

namespace tailrace::cli {

int run(const Wiring& wiring, const RunOptions& options, const std::stop_token& stop) {
  if (options.standby && !wiring.sink->keeps_state()) {
    throw UsageError("--standby needs a stored position to take over, and this sink keeps none",
                     "use the Kafka or the file sink");
  }
  log::info("tailrace {} runs pipeline {}", version(), wiring.settings.name);
  Monitor monitor;
  std::optional<ops::HttpServer> server;
  if (wiring.settings.http) {
    server.emplace(*wiring.settings.http, ops::HttpServer::Layout::single);
    server->show({std::make_shared<ops::Observer>(wiring.settings, monitor, *wiring.source)});
  }
  run_pipeline({.settings = wiring.settings,
                .source = *wiring.source,
                .format = *wiring.format,
                .sink = *wiring.sink,
                .monitor = monitor,
                .until_caught_up = options.until_caught_up,
                .standby = options.standby},
               stop);
  log::info("stopped");
  return 0;
}

}  // namespace tailrace::cli
