#pragma once

#include <optional>
#include <string>

#include "base/thread.h"
#include "connector/finding.h"
#include "postgres/catalog/server.h"
#include "postgres/catalog/tables.h"
#include "postgres/client/connection.h"

namespace tailrace::postgres {

// A thread that drops a table from tailrace's own publication when being published makes the table's updates
// fail, as it does once the table has lost its key. CatalogWatch does that too, but it does not run during a
// snapshot, and it waits whenever the stream or the sink does. The guard never adds a table: the watch
// publishes it again, and has it repaired.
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
  // The server's snapshot at the last look that left nothing to do.
  std::string clean_at_;
  FindingLog reported_;
  Thread thread_;
};

}  // namespace tailrace::postgres
