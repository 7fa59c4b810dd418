#pragma once

#include <optional>
#include <string>
#include <thread>

#include "connector/finding.h"
#include "postgres/catalog/server.h"
#include "postgres/catalog/tables.h"
#include "postgres/client/connection.h"

namespace tailrace::postgres {

// A thread that takes tables out of tailrace's own publication when being in it makes their updates fail.
// CatalogWatch does that too, but it does not run during a snapshot, and it waits when the stream or the sink
// does. This never adds a table: the watch finds that one is missing, publishes it and has it repaired.
class PublicationGuard {
 public:
  // `settings` must outlive it.
  PublicationGuard(const SourceSettings& settings, Server server, std::string name, Oid publication);

 private:
  void run(const std::stop_token& stop);
  void look(Connection& connection);

  const SourceSettings& settings_;
  const Server server_;
  const std::string name_;
  const Oid publication_;
  std::string clean_at_;  // The server's snapshot before the last look that left nothing to do.
  FindingLog reported_;
  std::jthread thread_;
};

}  // namespace tailrace::postgres
